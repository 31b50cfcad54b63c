// Package disk keeps CVMFS objects in files, between the engine and the fetcher. Every piece of a
// file is checked before it is passed on, so nothing is synced and no crash needs a repair.
package disk

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// Tier is an http.Handler that answers from disk what it can, and stores what the next one answers.
type Tier struct {
	dir        directory
	codec      codec
	next       http.Handler
	claimed    func(label string)
	maxObjects int
	// longestReread is the constant, but in tests.
	longestReread int64
	// newVolumeReader is the function of that name, but in tests.
	newVolumeReader func(dir string) func() (volumeUsage, error)

	// queue takes pieces to Run. A piece first takes its share of backlog, so the queue is never full.
	queue   chan piece
	backlog *semaphore.Weighted
	// sockets is the part of backlog that wide sockets may take.
	sockets *semaphore.Weighted
	// resized tells Run that the size has changed.
	resized chan struct{}

	// mu is never held across a system call.
	mu sync.Mutex
	// fault is why the directory is not written to. It is nil while it is.
	fault error
	// readOnly is set if stored files are served despite the fault. Only Run changes it after Open.
	readOnly bool
	// index is nil until the directory has been read.
	index   *index
	storing map[name]*store
	// room is what the volume can spare, which may be less than size, and inodeLimit the same in files.
	size, room, inodeLimit int64

	hits, hitBytes, misses, writes, skipped, evictions, errors, damaged atomic.Uint64
}

// The plan's memory for the tier goes to the writes that wait, and the rest to the index.
func maxBacklog(memory int64) int64 { return min(memory/3, 256*plan.MiB) }
func maxObjects(memory int64) int   { return int(min((memory-maxBacklog(memory))/bytesPerObject, 1<<30)) }

// Open starts a tier in a directory, for a plan that has one. It fails only on a bad key: with a
// directory that it cannot write, it serves what that holds, and Run tries again. Whenever it takes
// the directory, it calls claimed with a label that lasts as long as that does.
func Open(dir string, p *plan.Plan, secretsDir string, next http.Handler, claimed func(label string)) (*Tier, error) {
	codec, err := newCodec(p.Disk.Key, secretsDir)
	if err != nil {
		return nil, err
	}
	memory := p.Sizing.Disk
	t := &Tier{
		dir:   directory{root: filepath.Join(dir, formatDir), suffix: codec.suffix()},
		codec: codec, next: next, claimed: claimed, maxObjects: maxObjects(memory), longestReread: longestReread,
		queue: make(chan piece, maxBacklog(memory)/minCharge), backlog: semaphore.NewWeighted(maxBacklog(memory)),
		sockets: semaphore.NewWeighted(maxBacklog(memory) / 2), resized: make(chan struct{}, 1),
		storing: map[name]*store{}, size: p.Disk.Size, room: unlimited, inodeLimit: unlimited, newVolumeReader: newVolumeReader,
	}
	t.setFault(t.claim())
	return t, nil
}

func (t *Tier) claim() error {
	if err := t.dir.claim(); err != nil {
		return err
	}
	err := t.announceLabel()
	if err != nil {
		t.dir.release()
	}
	return err
}

func (t *Tier) announceLabel() error {
	label, err := t.dir.label()
	if err == nil {
		t.claimed(label)
	}
	return err
}

// Prepare returns what gives the tier a plan's size. All else about it needs a restart.
func (t *Tier) Prepare(p *plan.Plan) (commit func(), err error) {
	return func() {
		t.mu.Lock()
		t.size = p.Disk.Size
		t.mu.Unlock()
		select {
		case t.resized <- struct{}{}:
		default:
		}
	}, nil
}

// Purge removes the object whose path equals target or, with prefix, those whose paths start with
// it. Files reveal only their repository, so a prefix takes a whole repository or else all of them.
func (t *Tier) Purge(ctx context.Context, target string, prefix bool) error {
	rest, underCVMFS := strings.CutPrefix(target, "/cvmfs/")
	repository, file, inRepository := strings.Cut(rest, "/")
	overlaps := func(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }
	one := t.nameOf(repository, target)

	var matches func(name) bool
	switch {
	case !prefix:
		matches = func(n name) bool { return n == one }
	case !overlaps(target, "/cvmfs/"):
		return nil
	case !underCVMFS || !inRepository:
		matches = func(name) bool { return true }
	case overlaps(file, "data/") || overlaps(file, ".cvmfsalt-"):
		matches = one.sameRepository
	default:
		return nil
	}

	t.mu.Lock()
	isOff := t.fault != nil && !t.readOnly
	for n, s := range t.storing {
		if matches(n) {
			s.cancelled.Store(true)
		}
	}
	t.mu.Unlock()
	switch {
	case isOff:
		return nil // The directory is not this process's to change, and serves nothing.
	case !prefix:
		return t.remove(one)
	}
	return t.dir.each(ctx, func(n name, suffix string) error {
		if matches(n) && suffix == t.dir.suffix {
			return t.remove(n)
		}
		return nil
	})
}

// remove takes the entry before the file, as a store adds the file before the entry. However the
// two interleave, no file is left that the index does not count.
func (t *Tier) remove(n name) error {
	t.mu.Lock()
	if t.index != nil {
		t.index.remove(n)
	}
	// On a read-only volume, a file without an entry is no longer served.
	isHidden := t.index != nil && t.readOnly
	t.mu.Unlock()
	if err := removeFile(t.dir.path(n)); !isHidden {
		return err
	}
	return nil
}

// setFault makes the tier writable with nil, turns it off with errLocked, and otherwise makes it read-only.
func (t *Tier) setFault(fault error) {
	t.mu.Lock()
	before := t.fault
	readOnly := fault != nil && !errors.Is(fault, errLocked)
	t.fault, t.readOnly, t.index = fault, readOnly, nil
	t.mu.Unlock()
	if readOnly {
		t.errors.Add(1)
	}
	switch {
	case readOnly && (before == nil || errors.Is(before, errLocked)):
		slog.Warn("the disk tier cannot write, and serves only the files that it can read", "error", fault)
	case fault != nil && before == nil:
		slog.Warn("the disk tier is off, and the cache runs on RAM alone", "error", fault)
	case fault == nil && before != nil:
		slog.Info("the disk tier is on")
	}
}

// capacity is what objects may take. The caller holds mu.
func (t *Tier) capacity() int64 { return max(min(t.size-directoriesCost, t.room), 0) }

// Snapshot reports on the tier.
func (t *Tier) Snapshot() snapshot.Disk {
	s := snapshot.Disk{
		Encrypted: t.dir.suffix == sealedSuffix,
		Hits:      t.hits.Load(), HitBytes: t.hitBytes.Load(), Misses: t.misses.Load(),
		Writes: t.writes.Load(), SkippedWrites: t.skipped.Load(), Evictions: t.evictions.Load(),
		Errors: t.errors.Load(), Damaged: t.damaged.Load(),
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s.Size = uint64(t.capacity() + directoriesCost)
	switch {
	case t.fault != nil:
		s.Error, s.ReadOnly = t.fault.Error(), t.readOnly
	case t.capacity() == 0 || t.inodeLimit <= 0:
		s.Error = "the volume is full of other files"
	default:
		s.Up = true
	}
	if t.index != nil {
		s.Indexed, s.Used, s.Objects = true, uint64(t.index.used), uint64(t.index.count)
	}
	return s
}
