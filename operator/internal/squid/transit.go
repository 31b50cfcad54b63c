package squid

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const (
	// smallObject is the size below which all fetches together hold little enough.
	smallObject = 64 << 10

	// headerWait is how long an answer waits for room before it begins. A CVMFS client bears 5 s.
	headerWait = 3 * time.Second
	// bodyWait is how long one of unknown length waits for room once it has begun.
	bodyWait = time.Minute
	// longestRead is how long room is kept for a client whose end does not show in the log.
	longestRead = 5 * time.Minute
)

// largestObject is the most that Squid stores of one answer, and holds of any other.
func largestObject(sizing plan.Sizing) int64 { return min(sizing.Memory()/4, 256*plan.MiB) }

// transit bounds the large answers on their way through Squid. Squid cannot pipe: until its client
// has finished, it holds up to largestObject of an answer, even of one that it does not store.
type transit struct {
	largest int64
	// Answers of unknown length draw on spare as they grow, and on main, all at once, when that runs
	// out. So none that has a part of main waits for more.
	main, spare *semaphore.Weighted

	mu sync.Mutex
	// readers are closed when their transactions end.
	readers map[uint64]chan struct{}
}

func newTransit(sizing plan.Sizing) *transit {
	return &transit{
		largest: largestObject(sizing), readers: map[uint64]chan struct{}{},
		main: semaphore.NewWeighted(sizing.Memory() / 2), spare: semaphore.NewWeighted(sizing.Memory() / 8),
	}
}

// passage is one answer's room.
type passage struct {
	*transit
	id                  uint64
	left                chan struct{} // nil for our own requests
	fromMain, fromSpare int64
}

// begin takes a client's transaction, or 0.
func (t *transit) begin(id uint64) *passage {
	p := &passage{transit: t, id: id}
	if id != 0 {
		p.left = make(chan struct{})
		t.mu.Lock()
		defer t.mu.Unlock()
		t.readers[id] = p.left
	}
	return p
}

// finished takes note that a transaction has ended.
func (t *transit) finished(id uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if left := t.readers[id]; left != nil {
		close(left)
		delete(t.readers, id)
	}
}

// reserve takes the room for an answer of a size.
func (p *passage) reserve(ctx context.Context, size int64, wait time.Duration) bool {
	if size = min(size, p.largest); size < smallObject {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if p.main.Acquire(ctx, size) != nil {
		return false
	}
	p.fromMain = size
	return true
}

// grow takes more room, if the first size bytes of the answer need it.
func (p *passage) grow(ctx context.Context, size int64) bool {
	more := min(size, p.largest) - p.fromSpare
	if size < smallObject || p.fromMain > 0 || more <= 0 {
		return true
	}
	if p.spare.TryAcquire(more) {
		p.fromSpare += more
		return true
	}
	return p.reserve(ctx, p.largest, bodyWait)
}

// end gives the room back once the client has finished, and then calls after.
func (p *passage) end(after func()) {
	release := func() {
		p.finished(p.id)
		after()
		p.main.Release(p.fromMain)
		p.spare.Release(p.fromSpare)
	}
	if p.left == nil || p.fromMain+p.fromSpare == 0 {
		release()
		return
	}
	go func() {
		select {
		case <-p.left:
		case <-time.After(longestRead):
		}
		release()
	}()
}
