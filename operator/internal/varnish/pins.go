package varnish

import (
	"context"
	"sync"
	"time"
)

const (
	// longestTransfer is how long a client may take over one answer.
	longestTransfer = 30 * time.Minute
	// pinWait is how long a fetch waits for room. It covers the delay with which a finished reader
	// shows up in the log.
	pinWait = 250 * time.Millisecond
)

// pins counts the bytes of one store that cannot be evicted, because they are still being fetched
// or read. Varnish streams an object before it knows that it has room, and cuts it short if all
// that it could evict is in use. So large objects are let in only while enough is not.
type pins struct {
	limit int64

	mu      sync.Mutex
	holders map[holder]claim
	// latest is the pin of each URI's newest copy, which is the one that a hit reads.
	latest map[string]*pin
	size   int64
	// released is closed, and replaced, whenever size falls.
	released chan struct{}
}

// pin is an object, which counts once however many hold it.
type pin struct {
	uri     string
	size    int64
	holders int
}

// holder is a transaction's client, or its fetch.
type holder struct {
	id      uint64
	isFetch bool
}

type claim struct {
	pin   *pin
	since time.Time
}

func newPins(storeSize int64) *pins {
	return &pins{limit: storeSize * 7 / 10, holders: map[holder]claim{}, latest: map[string]*pin{}, released: make(chan struct{})}
}

// take reports whether an object may be stored, and then counts it until it has been fetched and,
// if it has a client, read.
func (p *pins) take(ctx context.Context, id uint64, uri string, size int64, hasClient bool) bool {
	if size > p.limit {
		return false
	}
	var timeout <-chan time.Time
	for {
		p.mu.Lock()
		if p.size+size > p.limit {
			p.dropAbandoned()
		}
		fits, released := p.size+size <= p.limit, p.released
		if fits {
			object := p.add(uri, size)
			p.claim(holder{id, true}, object)
			if hasClient {
				p.claim(holder{id: id}, object)
			}
		}
		p.mu.Unlock()
		if fits {
			return true
		}
		if timeout == nil {
			timeout = time.After(pinWait)
		}
		select {
		case <-released:
		case <-timeout:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// hold counts an object that is stored already, until it has been read.
func (p *pins) hold(id uint64, uri string, size int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	object := p.latest[uri]
	if object == nil {
		object = p.add(uri, size)
	}
	p.claim(holder{id: id}, object)
}

func (p *pins) fetched(id uint64) { p.release(holder{id, true}) }
func (p *pins) read(id uint64)    { p.release(holder{id: id}) }

func (p *pins) release(h holder) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(h)
}

func (p *pins) reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for h := range p.holders {
		p.drop(h)
	}
}

// dropAbandoned forgets the readers whose end never reached the log.
func (p *pins) dropAbandoned() {
	for h, held := range p.holders {
		if time.Since(held.since) > longestTransfer {
			p.drop(h)
		}
	}
}

func (p *pins) add(uri string, size int64) *pin {
	p.latest[uri] = &pin{uri: uri, size: size}
	p.size += size
	return p.latest[uri]
}

func (p *pins) claim(h holder, object *pin) {
	object.holders++
	p.drop(h)
	p.holders[h] = claim{object, time.Now()}
}

func (p *pins) drop(h holder) {
	object := p.holders[h].pin
	if object == nil {
		return
	}
	delete(p.holders, h)
	if object.holders--; object.holders > 0 {
		return
	}
	if p.latest[object.uri] == object {
		delete(p.latest, object.uri)
	}
	p.size -= object.size
	close(p.released)
	p.released = make(chan struct{})
}
