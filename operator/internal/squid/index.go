package squid

import (
	"container/list"
	"strings"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// What an object costs in Squid and here together.
const (
	pageSize = 4096
	pageCost = 4160
	// headersSize is about what the answer's headers take of its first page.
	headersSize = 256
	objectCost  = 2560
	// uriCopies are kept of its URI.
	uriCopies = 4
)

// helperCost is the memory of the helper process, and of the requests that wait for it.
const helperCost = 16 * plan.MiB

func cost(k key, size int64) int64 {
	pages := (headersSize + size + pageSize - 1) / pageSize
	return pages*pageCost + overhead(k)
}

// overhead is the part of an object's cost that is not pages.
func overhead(k key) int64 { return objectCost + uriCopies*int64(len(k.uri)) }

// Heap is the most memory that the index takes, which is part of each object's cost.
func Heap(p *plan.Plan) int64 { return p.Sizing.Memory() / 12 }

// index lists what Squid holds, least recently used last. Squid cannot purge by prefix, keep one
// service from evicting another, or count what a small object really costs; and once it is full, it
// makes room only once a second and discards the new objects in between.
//
// It may list what Squid has dropped, which does no harm, but never lacks what Squid holds.
type index struct {
	stores []*store

	mu        sync.Mutex
	objects   map[key]*object
	evictions uint64
}

type store struct {
	service    plan.Service
	size, used int64
	// reserved is its share of helperCost.
	reserved int64
	// overhead is part of used.
	overhead int64
	// idle are the objects that are not being fetched.
	idle list.List
}

// full also bounds the overhead. It is freed in pieces too small for a page, and so may stay resident
// beside a store that has since filled with large objects.
func (s *store) full() bool { return s.used > s.size-s.reserved || s.overhead > s.size/6 }

// charge changes an object's cost, which is 0 for one that takes no room.
func (o *object) charge(from, to int64) {
	o.store.used += to - from
	if from == 0 {
		o.store.overhead += overhead(o.key)
	}
	if to == 0 {
		o.store.overhead -= overhead(o.key)
	}
}

type object struct {
	key     key
	store   *store
	cost    int64
	fetches int
	stored  bool
	place   *list.Element // nil unless it is idle
	expiry  *time.Timer
}

func newIndex(sizing plan.Sizing) *index {
	x := &index{objects: map[key]*object{}}
	for _, s := range []*store{{service: plan.CVMFS, size: sizing.CVMFS}, {service: plan.Frontier, size: sizing.Frontier}} {
		if s.size > 0 {
			s.reserved = min(helperCost*s.size/sizing.Memory(), s.size/16)
			x.stores = append(x.stores, s)
		}
	}
	return x
}

// storeOf gives a service that has no store of its own the first one.
func (x *index) storeOf(service plan.Service) *store {
	for _, s := range x.stores {
		if s.service == service {
			return s
		}
	}
	return x.stores[0]
}

// touch takes note of a hit.
func (x *index) touch(host, uri []byte) {
	x.mu.Lock()
	defer x.mu.Unlock()
	o := x.objects[key{string(host), normalizeURI(string(uri))}]
	if o != nil && o.place != nil {
		o.store.idle.MoveToFront(o.place)
	}
}

// fetch is one answer's way into Squid.
type fetch struct {
	index  *index
	object *object
	// held is set if there was a copy before.
	held bool
}

// begin keeps an object from being evicted until end is called.
func (x *index) begin(k key, service plan.Service) *fetch {
	x.mu.Lock()
	defer x.mu.Unlock()
	o := x.objects[k]
	if o == nil {
		// The strings are parts of a larger request.
		o = &object{key: key{strings.Clone(k.host), strings.Clone(k.uri)}, store: x.storeOf(service)}
		x.objects[o.key] = o
	}
	o.fetches++
	o.unlist()
	return &fetch{index: x, object: o, held: o.stored}
}

// scratch stands for an answer that takes room only while it passes.
func (x *index) scratch() *fetch {
	return &fetch{index: x, object: &object{store: x.stores[0], fetches: 1}}
}

// admit reports whether an answer may be stored. Its size is 0 if unknown.
func (f *fetch) admit(size int64) bool {
	f.index.mu.Lock()
	defer f.index.mu.Unlock()
	if size > f.object.store.size*7/10 {
		return false
	}
	f.object.keep()
	return true
}

// grow charges for the first size bytes of the answer, and returns the objects that must go for them.
func (f *fetch) grow(size int64) (victims []*object) {
	x, o := f.index, f.object
	x.mu.Lock()
	defer x.mu.Unlock()
	if now := cost(o.key, size); now > o.cost {
		o.charge(o.cost, now)
		o.cost = now
	}
	for o.store.full() && o.store.idle.Len() > 0 {
		victim := o.store.idle.Back().Value.(*object)
		x.remove(victim)
		x.evictions++
		victims = append(victims, victim)
	}
	return victims
}

// end takes whether Squid may have stored the answer: it was admitted, and it was whole.
func (f *fetch) end(stored bool) {
	x, o := f.index, f.object
	x.mu.Lock()
	defer x.mu.Unlock()
	o.stored = o.stored || stored
	switch o.fetches--; {
	case o.fetches > 0:
	case !o.stored:
		x.remove(o)
	default:
		o.place = o.store.idle.PushFront(o)
	}
}

// expire calls purge after a time, unless the object has been replaced by then.
func (x *index) expire(k key, after time.Duration, purge func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if o := x.objects[k]; o != nil {
		o.keep()
		o.expiry = time.AfterFunc(after, purge)
	}
}

// take lists the objects whose URI matches, and forgets those of them that are idle.
func (x *index) take(matches func(uri string) bool) (taken []*object) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, o := range x.objects {
		if matches(o.key.uri) {
			if taken = append(taken, o); o.fetches == 0 {
				x.remove(o)
			}
		}
	}
	return taken
}

// putBack lists an object again that Squid could not be told to drop. It is the next to go.
func (x *index) putBack(o *object) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.objects[o.key] == nil && o.stored {
		x.objects[o.key] = o
		o.charge(0, o.cost)
		o.place = o.store.idle.PushBack(o)
	}
}

func (x *index) remove(o *object) {
	o.unlist()
	o.keep()
	o.charge(o.cost, 0)
	delete(x.objects, o.key)
}

func (o *object) unlist() {
	if o.place != nil {
		o.store.idle.Remove(o.place)
		o.place = nil
	}
}

// keep calls off the object's expiry.
func (o *object) keep() {
	if o.expiry != nil {
		o.expiry.Stop()
		o.expiry = nil
	}
}

func (x *index) report(stats *engine.Stats) {
	x.mu.Lock()
	defer x.mu.Unlock()
	stats.Evictions = x.evictions
	for _, s := range x.stores {
		stats.Objects += uint64(s.idle.Len())
		stats.Stores = append(stats.Stores, engine.Store{Name: string(s.service), Size: uint64(s.size), Used: uint64(s.used)})
	}
}
