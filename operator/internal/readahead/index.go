package readahead

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/catalog"
)

// mostListings bounds the search that a miss costs.
const mostListings = 1024

// recallEvery is how often a catalog that gave way may be read again.
const recallEvery = 10 * time.Second

// An index is the listings of the catalogs that were last of use.
type index struct {
	room int64

	// mu also guards the listings' states and credit.
	mu sync.Mutex
	// listings has the most recently used first.
	listings []*listing
	used     int64
	// displaced are the catalogs that were of use and gave way, the latest last.
	displaced []object
	recalled  time.Time
}

// add reads a catalog. One goroutine at a time may call it.
func (x *index) add(ctx context.Context, dir string, s object, packed io.Reader) error {
	b := &builder{listing: listing{object: s}, reserve: x.reserve}
	if err := catalog.Read(ctx, dir, packed, b); err != nil {
		return err
	}
	l := b.finish()
	if err := x.reserve(l.bytes()); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.listings, x.used = slices.Insert(x.listings, 0, l), x.used+l.bytes()
	return nil
}

// reserve drops listings until another of so many bytes fits.
func (x *index) reserve(bytes int64) error {
	if bytes > x.room {
		return fmt.Errorf("its index needs more than the %d KiB that this cache's memory allows", x.room>>10)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for x.used+bytes > x.room || len(x.listings) >= mostListings {
		last := len(x.listings) - 1
		l := x.listings[last]
		if x.used -= l.bytes(); l.useful {
			x.displaced = append(x.displaced[max(len(x.displaced)+1-mostListings, 0):], l.object)
		}
		x.listings = slices.Delete(x.listings, last, last+1)
	}
	return nil
}

func (x *index) has(o object) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.ContainsFunc(x.listings, func(l *listing) bool { return l.uri == o.uri })
}

// missed is listing.missed for the most recent listing that knows an object.
func (x *index) missed(o object, now time.Time) (hints []hint, known, heldBack bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i, l := range x.listings {
		if l.repository != o.repository {
			continue
		}
		if places := l.find(o.digest); len(places) > 0 {
			copy(x.listings[1:], x.listings[:i])
			x.listings[0], l.useful = l, true
			hints, heldBack = l.missed(places, now)
			return hints, true, heldBack
		}
	}
	return nil, false, false
}

// recall now and then gives a displaced catalog that may know an object which no listing does. As a
// hit in the engine, it would not pass again by itself.
func (x *index) recall(o object, now time.Time) (object, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if now.Sub(x.recalled) >= recallEvery {
		for i, s := range slices.Backward(x.displaced) {
			if s.repository == o.repository {
				x.displaced, x.recalled = slices.Delete(x.displaced, i, i+1), now
				return s, true
			}
		}
	}
	return object{}, false
}

// stillWanted returns a hint's file, unless a client has asked for it meanwhile.
func (x *index) stillWanted(h hint) (file string, isNeeded bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return h.getFile(), h.listing.files[h.place].state() == hinted
}

func (x *index) wasHeld(h hint) {
	x.mu.Lock()
	defer x.mu.Unlock()
	h.wasHeld()
}

// drop removes the listings of the catalogs whose paths match.
func (x *index) drop(matches func(uri string) bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.listings = slices.DeleteFunc(x.listings, func(l *listing) bool { return matches(l.uri) })
	x.displaced = slices.DeleteFunc(x.displaced, func(s object) bool { return matches(s.uri) })
	x.used = 0
	for _, l := range x.listings {
		x.used += l.bytes()
	}
}

func (x *index) size() (catalogs int, bytes int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.listings), x.used
}
