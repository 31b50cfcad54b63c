package disk

import (
	"hash/crc32"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
)

// minCharge is the least that a piece counts for in the backlog.
const minCharge = 4096

// store is an object on its way to disk.
type store struct {
	object
	// cancelled is set once the object is not to be kept.
	cancelled atomic.Bool

	// These are Run's.
	file   *os.File
	writer io.WriteCloser
	length int64
}

// piece is a segment of an object or, with no data, its end.
type piece struct {
	store *store
	data  []byte
}

func (p piece) charge() int64 { return max(int64(cap(p.data)), minCharge) }

// fetch passes a request on, and copies the answer to the queue if it is a whole object.
func (t *Tier) fetch(w http.ResponseWriter, r *http.Request, o object) {
	c := &copier{ResponseWriter: w, tier: t, object: o, intake: &intake{}}
	defer func() { c.intake.cancel() }()
	t.next.ServeHTTP(c, r)
	if c.intake.left < 0 && r.Context().Err() == nil {
		c.intake.finish()
	}
}

// copier relies on the fetcher, which holds back the end of an object until it matches its name, and
// panics if it does not.
type copier struct {
	http.ResponseWriter
	tier   *Tier
	object object
	intake *intake
}

func (c *copier) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *copier) WriteHeader(status int) {
	length, err := strconv.ParseInt(c.Header().Get("Content-Length"), 10, 64)
	if err != nil {
		length = -1
	}
	if status == http.StatusOK && length != 0 {
		c.intake = c.tier.begin(c.object, length)
	}
	c.ResponseWriter.WriteHeader(status)
}

func (c *copier) Write(data []byte) (int, error) {
	c.intake.add(data)
	return c.ResponseWriter.Write(data)
}

// intake cuts an object into pieces for the queue. The zero value drops it.
type intake struct {
	tier *Tier
	// store is nil unless the object is being kept.
	store *store
	// left is the bytes still to come. It is negative if that is unknown.
	left    int64
	filling []byte
}

func (in *intake) add(data []byte) {
	for len(data) > 0 && in.store != nil {
		if in.filling == nil && !in.allocate() {
			in.tier.skipped.Add(1)
			in.cancel()
			break
		}
		room := cap(in.filling) - crc32.Size
		n := min(len(data), room-len(in.filling))
		in.filling, data, in.left = append(in.filling, data[:n]...), data[n:], in.left-int64(n)
		if in.left == 0 {
			in.finish()
		} else if len(in.filling) == room {
			in.send()
		}
	}
}

// allocate is false if the backlog is full.
func (in *intake) allocate() bool {
	size := int64(segmentSize)
	if in.left > 0 {
		size = min(size, in.left)
	}
	switch {
	case !in.tier.backlog.TryAcquire(max(size+crc32.Size, minCharge)):
		return false
	case size == segmentSize:
		in.filling = segments.Get().(*segment)[:0]
	default:
		in.filling = make([]byte, 0, size+crc32.Size)
	}
	return true
}

func (in *intake) send() {
	if in.filling != nil {
		in.tier.queue <- piece{in.store, in.filling}
		in.filling = nil
	}
}

func (in *intake) finish() {
	if in.store != nil {
		in.send()
		in.tier.queue <- piece{store: in.store}
		in.store = nil
	}
}

func (in *intake) cancel() {
	if s := in.store; s != nil {
		s.cancelled.Store(true)
		in.finish()
		// An answer that the engine cannot keep is asked for again at once, and must then be stored.
		in.tier.forget(s)
	}
}

// begin starts to keep an object, if it can be kept. The length is negative if unknown.
func (t *Tier) begin(o object, length int64) *intake {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fault != nil || t.storing[o.name] != nil || costOf(blocksOf(fileSize(t.codec, max(length, 0)))) > t.capacity() {
		return &intake{}
	}
	// This share is for the piece that ends the object.
	if !t.backlog.TryAcquire(minCharge) {
		t.skipped.Add(1)
		return &intake{}
	}
	s := &store{object: o}
	t.storing[o.name] = s
	return &intake{tier: t, store: s, left: length}
}

func (t *Tier) forget(s *store) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.storing[s.name] == s {
		delete(t.storing, s.name)
	}
}
