package readahead

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

const (
	// connections is the most fetches ahead at once. They all go to a repository's best origin.
	connections = 32
	// busy is the number of fetches, clients' and ours together, from which no more of ours start.
	busy = 2 * connections
	// longestQueue and longestWait bound the hints that wait for a connection.
	longestQueue = 1024
	longestWait  = 10 * time.Second

	// chunkRoom is what chunks may take in scratch files.
	chunkRoom = 256 << 20
	// bytesPerCopy is about what a copy takes besides its body.
	bytesPerCopy = 1024
)

// A hold fetches what is hinted at, and keeps it until it is asked for.
type hold struct {
	next http.Handler

	mu            sync.Mutex
	on            bool
	files, chunks shelf
	copies        map[string]*earlyCopy
	queue         []queued
	// asked is when clients last asked for some objects. A hint that such a request overtook is stale.
	asked *simplelru.LRU[string, time.Time]
	// fetching and missing are our fetches and the clients' that are in flight.
	fetching, missing int
	counts            snapshot.ReadAhead
}

type queued struct {
	object
	since time.Time
}

func newHold(memory int64, scratch string) *hold {
	asked, _ := simplelru.NewLRU[string, time.Time](2*longestQueue, nil)
	return &hold{
		// A file that does not compress grows a little.
		files:  shelf{room: memory, largest: (highestPrice + 16) << 10, leastStay: 2 * time.Second},
		chunks: shelf{room: chunkRoom, largest: 32 << 20, leastStay: 30 * time.Second, dir: scratch},
		copies: map[string]*earlyCopy{}, asked: asked,
	}
}

func (h *hold) turn(on bool) {
	h.mu.Lock()
	h.on = on
	h.mu.Unlock()
	if !on {
		h.drop(func(string) bool { return true })
	}
}

func (h *hold) hint(o object) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.on && len(h.queue) < longestQueue {
		h.queue = append(h.queue, queued{o, time.Now()})
		h.startFetches()
	}
}

// startFetches is called with mu held, whenever one may have become possible.
func (h *hold) startFetches() {
	for len(h.queue) > 0 && h.fetching < connections && h.fetching+h.missing < busy {
		q, now := h.queue[0], time.Now()
		h.queue = h.queue[1:]
		s := &h.files
		if q.isChunk() {
			s = &h.chunks
		}
		asked, _ := h.asked.Peek(q.uri)
		if h.copies[q.uri] != nil || now.Sub(q.since) > longestWait || now.Sub(asked) < longestWait ||
			now.Before(s.closedUntil) || !h.makeRoom(s, s.largest) {
			continue
		}
		ctx, cancel := context.WithCancel(context.Background())
		c := newCopy(q.object, s, cancel)
		c.element, h.copies[q.uri] = s.copies.PushBack(c), c
		h.fetching++
		go h.fetch(ctx, c)
	}
}

func (h *hold) fetch(ctx context.Context, c *earlyCopy) {
	whole := c.fetch(ctx, h.next, func(length int64) bool { return h.reserve(c, length) })
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.fetching--; whole {
		h.counts.Fetched++
		h.counts.FetchedBytes += uint64(c.length)
	} else {
		h.counts.Failed++
		h.remove(c)
	}
	h.startFetches()
}

func (h *hold) reserve(c *earlyCopy, length int64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if length <= 0 {
		c.shelf.closedUntil = time.Now().Add(noLengthPause)
		return false
	}
	if length > c.shelf.largest || !h.makeRoom(c.shelf, length+bytesPerCopy) || c.element == nil {
		return false
	}
	c.reserved = length + bytesPerCopy
	c.shelf.used += c.reserved
	return true
}

func (h *hold) makeRoom(s *shelf, bytes int64) bool {
	for e := s.copies.Front(); e != nil && s.used+bytes > s.room; {
		c := e.Value.(*earlyCopy)
		if time.Since(c.started) < s.stay() {
			break
		}
		if e = e.Next(); !c.taken {
			s.noteWaste(c.reserved)
			h.remove(c)
		}
	}
	return s.used+bytes <= s.room
}

// remove may be called twice. A client that still reads the copy goes on from an origin.
func (h *hold) remove(c *earlyCopy) {
	if c.element == nil {
		return
	}
	c.shelf.copies.Remove(c.element)
	c.shelf.used -= c.reserved
	c.element = nil
	delete(h.copies, c.uri)
	c.discard()
}

// take gives a client the copy of an object, if there is one. It must then call giveBack.
func (h *hold) take(o object) *earlyCopy {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.on {
		return nil
	}
	h.asked.Add(o.uri, time.Now())
	c := h.copies[o.uri]
	if c == nil || c.taken {
		return nil
	}
	c.taken = true
	return c
}

// The ends of a client's turn with a copy.
type ending int

const (
	// interrupted keeps the copy: the engine asks again for an object that it will not store.
	interrupted ending = iota
	delivered
	replaced
)

func (h *hold) giveBack(c *earlyCopy, how ending) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c.taken = false
	if how == delivered {
		c.shelf.noteUse(c.reserved)
		h.counts.Used++
		h.counts.UsedBytes += uint64(c.length)
	}
	if how != interrupted {
		h.remove(c)
	}
}

// miss counts a client's fetch until end is called.
func (h *hold) miss() (end func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.missing++
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.missing--
		h.startFetches()
	}
}

func (h *hold) drop(matches func(uri string) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var kept []queued
	for _, q := range h.queue {
		if !matches(q.uri) {
			kept = append(kept, q)
		}
	}
	h.queue = kept
	for uri, c := range h.copies {
		if matches(uri) {
			h.remove(c)
		}
	}
	for _, uri := range h.asked.Keys() {
		if matches(uri) {
			h.asked.Remove(uri)
		}
	}
}

func (h *hold) expire(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.copies {
		if !c.taken && now.Sub(c.started) > holdTime {
			h.remove(c)
		}
	}
}

func (h *hold) snapshot() snapshot.ReadAhead {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.counts
	s.HeldBytes = uint64(h.files.used + h.chunks.used)
	return s
}
