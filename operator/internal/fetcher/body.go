package fetcher

import (
	"errors"
	"io"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/origin"
)

// bufferedResponse is an origin's response with the start of its body in a buffer, or all of it.
// While nothing has been sent on, an invalid one can be replaced without the client noticing.
type bufferedResponse struct {
	*origin.Response

	buffers *buffers
	buffer  *[]byte
	// filled is how much of the buffer has been read into, available how much of that can be used, and
	// consumed how much readNext has returned.
	filled              atomic.Int64
	available, consumed int64
	// err is what ended the body: io.EOF if it is complete.
	err error

	// filling is set while a goroutine reads into the buffer. With stopsEarly it returns after one read.
	filling    chan error
	stopsEarly atomic.Bool
	idleTimer  *time.Timer
}

// bufferBody reads a body until it ends, the buffer is full, or hold has elapsed. With needsData it
// first waits for one byte, since headers alone do not show that a server can send the body.
func bufferBody(response *origin.Response, buffers *buffers, hold time.Duration, needsData bool) (*bufferedResponse, error) {
	b := &bufferedResponse{Response: response, buffers: buffers}
	deadline := time.Now().Add(hold)
	sizes := []int64{response.Length, streamBuffer, baseBuffer}
	if hold <= minHold && response.Length > streamBuffer {
		sizes = sizes[1:]
	}
	b.buffer = buffers.first(sizes...)
	if needsData {
		// Most small bodies arrive with their headers, and need no goroutine.
		b.stopsEarly.Store(true)
		b.err = b.fill()
		b.stopsEarly.Store(false)
	}
	if b.err == nil {
		b.fillUntil(deadline)
	}
	b.available = b.filled.Load()
	if b.err != nil && !b.isComplete() {
		b.Close()
		return nil, b.err
	}
	return b, nil
}

func (b *bufferedResponse) fillUntil(deadline time.Time) {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for b.err == nil && (b.filled.Load() < int64(len(*b.buffer)) || b.Length < 0 && b.grow()) {
		filling := make(chan error, 1)
		go func() { filling <- b.fill() }()
		select {
		case b.err = <-filling:
		case <-timer.C:
			b.stopsEarly.Store(true)
			b.filling = filling
			return
		}
	}
}

func (b *bufferedResponse) fill() error {
	for buffer := *b.buffer; ; {
		n, err := b.Read(buffer[b.filled.Load():])
		if b.filled.Add(int64(n)) == int64(len(buffer)) || err != nil || b.stopsEarly.Load() {
			return err
		}
	}
}

func (b *bufferedResponse) grow() bool {
	larger := b.buffers.get(2 * int64(len(*b.buffer)))
	if larger == nil {
		return false
	}
	copy(*larger, *b.buffer)
	b.buffers.put(b.buffer)
	b.buffer = larger
	return true
}

// isComplete reports whether the body has ended as its framing promised.
func (b *bufferedResponse) isComplete() bool { return errors.Is(b.err, io.EOF) }

// getBuffered returns what bufferBody read.
func (b *bufferedResponse) getBuffered() []byte { return (*b.buffer)[:b.available] }

// readNext returns the next bytes of the body, starting with the buffered ones. They are valid until
// the next call. The last come with io.EOF. It fails if the origin is silent for idleTimeout.
func (b *bufferedResponse) readNext(idleTimeout time.Duration) ([]byte, error) {
	if b.consumed == b.available && b.err == nil {
		if b.idleTimer == nil {
			b.idleTimer = time.AfterFunc(idleTimeout, b.Interrupt)
		}
		b.idleTimer.Reset(idleTimeout)
		if b.filling != nil {
			b.err, b.filling = <-b.filling, nil
		} else {
			b.filled.Store(0)
			b.consumed = 0
			b.stopsEarly.Store(true)
			b.err = b.fill()
		}
		b.idleTimer.Stop()
		b.available = b.filled.Load()
	}
	data := (*b.buffer)[b.consumed:b.available]
	b.consumed = b.available
	return data, b.err
}

// Close releases the buffer. It can be called more than once.
func (b *bufferedResponse) Close() {
	b.Response.Close()
	if b.filling != nil {
		<-b.filling
		b.filling = nil
	}
	if b.buffer != nil {
		b.buffers.put(b.buffer)
		b.buffer = nil
	}
}
