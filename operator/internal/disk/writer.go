package disk

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"
)

const (
	unlimited = math.MaxInt64

	retryLock  = time.Second
	retryFault = 10 * time.Second
	// measureEvery is how often the file system's free space is read.
	measureEvery = 2 * time.Second
	// lastWrites is how long the backlog may hold up the exit.
	lastWrites = 3 * time.Second
)

// writer does all the adding and evicting of files, in Run's goroutine.
type writer struct {
	*Tier
	// open are the stores that have a partial file, and partial is what those files take.
	open    map[*store]struct{}
	partial int64
	// crowded is set once the index has been full.
	crowded bool
	// wasFull is set once a write has found the volume full, and warnedShared once its reserve has limited the tier.
	wasFull, warnedShared bool
	readVolume            func() (volumeUsage, error)
}

// Run indexes the directory and writes to it until ctx ends. It then writes the backlog, and unlocks it.
func (t *Tier) Run(ctx context.Context) {
	w := &writer{Tier: t, open: map[*store]struct{}{}}
	fault := t.fault
	for {
		if fault == nil {
			fault = w.work(ctx)
			for s := range w.open {
				w.abandon(s)
			}
			t.dir.release()
			if ctx.Err() != nil {
				return
			}
			t.setFault(fault)
		}
		if !w.waitForRetry(ctx, fault) {
			return
		}
		fault = t.claim()
		t.setFault(fault)
	}
}

// waitForRetry is false if ctx ends first.
func (w *writer) waitForRetry(ctx context.Context, fault error) bool {
	if errors.Is(fault, errLocked) {
		return w.idle(ctx, retryLock)
	}
	return w.serveReadOnly(ctx)
}

// idle drops pieces for a duration. It is false if ctx ends first.
func (w *writer) idle(ctx context.Context, duration time.Duration) bool {
	retry := time.After(duration)
	for {
		select {
		case p := <-w.queue:
			p.store.cancelled.Store(true)
			_ = w.take(p) // A cancelled piece touches no file.
		case <-retry:
			return true
		case <-ctx.Done():
			return false
		}
	}
}

// work returns when ctx ends or the volume fails.
func (w *writer) work(ctx context.Context) error {
	w.readVolume = w.newVolumeReader(filepath.Dir(w.dir.root))
	err := w.load(ctx)
	if err == nil {
		err = w.measure()
	}
	measure := time.Tick(measureEvery)
	for err == nil {
		if _, err = w.makeRoom(0); err != nil {
			break
		}
		select {
		case p := <-w.queue:
			err = w.take(p)
		case <-w.resized:
		case <-measure:
			err = w.measure()
		case <-ctx.Done():
			for deadline := time.Now().Add(lastWrites); err == nil && len(w.queue) > 0 && time.Now().Before(deadline); {
				err = w.take(<-w.queue)
			}
			return ctx.Err()
		}
	}
	return err
}

func (w *writer) take(p piece) (err error) {
	s := p.store
	switch {
	case s.cancelled.Load():
	case p.data != nil:
		err = w.append(s, p.data)
	case s.file != nil:
		err = w.commit(s)
	}
	if err != nil || s.cancelled.Load() {
		w.abandon(s)
	}
	if p.data == nil {
		w.forget(s)
	} else if cap(p.data) == len(segment{}) {
		segments.Put((*segment)(p.data[:cap(p.data)]))
	}
	w.backlog.Release(p.charge())

	if isVolumeFull(err) {
		w.shrink(err)
		return nil
	}
	return err
}

func (w *writer) cost(s *store) int64 {
	if s.length == 0 {
		return 0
	}
	return costOf(blocksOf(fileSize(w.codec, s.length)))
}

func (w *writer) append(s *store, data []byte) error {
	w.open[s] = struct{}{}
	before := w.cost(s)
	s.length += int64(len(data))
	w.partial += w.cost(s) - before
	if fits, err := w.makeRoom(1); err != nil || !fits {
		s.cancelled.Store(true)
		return err
	}
	if s.file == nil {
		var err error
		if s.file, err = os.OpenFile(w.dir.pathWith(s.name, partialSuffix), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o660); err != nil {
			return err
		}
		if s.writer, err = w.codec.writer(s.uri, io.NewOffsetWriter(s.file, headerSize)); err != nil {
			return err
		}
	}
	_, err := s.writer.Write(data)
	return err
}

func (w *writer) commit(s *store) error {
	if err := s.writer.Close(); err != nil {
		return err
	}
	if _, err := s.file.WriteAt(headerOf(w.codec, s.uri, s.length), 0); err != nil {
		return err
	}
	if err := s.file.Close(); err != nil {
		return err
	}
	if err := os.Rename(s.file.Name(), w.dir.path(s.name)); err != nil {
		return err
	}
	w.close(s)
	w.mu.Lock()
	w.index.add(s.name, blocksOf(fileSize(w.codec, s.length)), uint32(time.Now().Unix()))
	w.mu.Unlock()
	w.writes.Add(1)
	if s.cancelled.Load() {
		return w.remove(s.name) // A purge came in between.
	}
	return nil
}

func (w *writer) abandon(s *store) {
	s.cancelled.Store(true)
	if s.file != nil {
		s.file.Close()
		_ = removeFile(s.file.Name()) // If it stays, the next load removes it.
	}
	w.close(s)
}

func (w *writer) close(s *store) {
	if _, open := w.open[s]; open {
		w.partial -= w.cost(s)
		delete(w.open, s)
	}
	s.file, s.writer = nil, nil
}

// makeRoom evicts until the partial files, and so many more objects, fit. It is false if they cannot.
func (w *writer) makeRoom(objects int) (bool, error) {
	for {
		w.mu.Lock()
		capacity := w.capacity()
		crowded := w.index.count+objects > w.maxObjects
		fits := w.index.used+w.partial <= capacity && !crowded && int64(w.index.count+len(w.open)) <= w.inodeLimit
		oldest, found := w.index.oldest()
		w.mu.Unlock()
		if crowded {
			w.warnIndexFull()
		}
		if fits || !found || w.partial > capacity {
			return fits, nil
		}
		if err := w.remove(oldest); err != nil {
			return false, err
		}
		w.evictions.Add(1)
	}
}

func (w *writer) warnIndexFull() {
	if !w.crowded {
		w.crowded = true
		slog.Warn("the disk tier's index is full, so it stays under storage.disk.size: raise the memory limit or storage.memory", "objects", w.maxObjects)
	}
}
