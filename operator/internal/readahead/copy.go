package readahead

import (
	"container/list"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
)

var errNoCopy = errors.New("the fetch ahead was given up")

// An earlyCopy is an object that is being fetched ahead, or has been. It can be read as it grows:
// the fetcher holds an object's end back until the whole matches its name.
type earlyCopy struct {
	object
	shelf   *shelf
	started time.Time
	cancel  context.CancelFunc

	// These are guarded by the hold's mu. element is nil once the copy is removed.
	element  *list.Element
	reserved int64
	taken    bool

	mu sync.Mutex
	// body and length do not change once written is above 0.
	body            body
	length, written int64
	lost            bool
	// changed is closed, and replaced, when written or lost changes.
	changed chan struct{}
}

type body interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

type inMemory []byte

func (m inMemory) ReadAt(p []byte, at int64) (int, error)  { return copy(p, m[at:]), nil }
func (m inMemory) WriteAt(p []byte, at int64) (int, error) { return copy(m[at:], p), nil }
func (inMemory) Close() error                              { return nil }

// newBody's file has no name, so nothing is left of it after a crash.
func (s *shelf) newBody(length int64) (body, error) {
	if s.dir == "" {
		return make(inMemory, length), nil
	}
	file, err := os.CreateTemp(s.dir, "chunk")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // Else the next start does.
	return file, nil
}

func newCopy(o object, s *shelf, cancel context.CancelFunc) *earlyCopy {
	return &earlyCopy{object: o, shelf: s, started: time.Now(), cancel: cancel, changed: make(chan struct{})}
}

func (c *earlyCopy) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// discard does not wait for the file's pages to be freed, because its caller holds a lock.
func (c *earlyCopy) discard() {
	c.update(func() {
		c.lost = true
		if c.body != nil {
			go c.body.Close()
		}
	})
	c.cancel()
}

// await returns how much of the copy there is, once that is more than have.
func (c *earlyCopy) await(ctx context.Context, have int64) (int64, error) {
	for {
		c.mu.Lock()
		written, lost, changed := c.written, c.lost, c.changed
		c.mu.Unlock()
		switch {
		case lost:
			return 0, errNoCopy
		case written > have:
			return written, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// fetch fills the copy from next, if reserve grants its length, and reports whether it is whole.
func (c *earlyCopy) fetch(ctx context.Context, next http.Handler, reserve func(length int64) bool) bool {
	target, _ := url.ParseRequestURI(c.uri)
	request := &http.Request{Method: http.MethodGet, URL: target, RequestURI: c.uri, Host: c.host, Header: http.Header{engine.HeaderPrefetch: {"1"}}}
	if c.isDestination {
		request.Header.Set(engine.HeaderDestination, "1")
	}
	var written int64
	relay.Divert(next, request.WithContext(ctx), func(status int, header http.Header) bool {
		length, _ := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
		return status == http.StatusOK && reserve(length) && c.open(length)
	}, func(piece []byte) error {
		if written+int64(len(piece)) > c.length {
			return io.ErrShortWrite
		}
		if _, err := c.body.WriteAt(piece, written); err != nil {
			return err
		}
		written += int64(len(piece))
		c.update(func() { c.written = written })
		return nil
	})
	return written > 0 && written == c.length
}

func (c *earlyCopy) open(length int64) bool {
	body, err := c.shelf.newBody(length)
	if err != nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lost {
		_ = body.Close()
		return false
	}
	c.body, c.length = body, length
	return true
}
