// Package accesslog writes a line for each request, without ever making a request wait for it.
package accesslog

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

const (
	// maxPending is about a second of lines at 20,000 requests a second. More are dropped.
	maxPending = 8 << 20
	// pause lets lines gather between writes, so that a busy cache makes few of them.
	pause = 10 * time.Millisecond
)

// Log queues lines for an output that may block.
type Log struct {
	out  io.Writer
	wake chan struct{}

	mu               sync.Mutex
	pending          []byte
	written, dropped uint64
}

// New returns a Log that writes to out once Run is called.
func New(out io.Writer) *Log {
	return &Log{out: out, wake: make(chan struct{}, 1)}
}

// Add queues the line of a transaction that has a Detail, or drops it if the queue is full.
func (l *Log) Add(format v1alpha1.AccessLogFormat, t engine.Transaction) {
	l.mu.Lock()
	switch {
	case len(l.pending) >= maxPending:
		l.dropped++
	case format == v1alpha1.AccessLogFrontierSquid:
		l.pending = appendFrontierSquid(l.pending, t)
	default:
		l.pending = appendJSON(l.pending, t)
	}
	l.mu.Unlock()

	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Counts are the lines written and dropped so far.
func (l *Log) Counts() (written, dropped uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.written, l.dropped
}

// Run writes lines until ctx ends, and then the last ones. It blocks for as long as the output does.
func (l *Log) Run(ctx context.Context) {
	var spare []byte
	for {
		select {
		case <-l.wake:
			spare = l.flush(spare)
			time.Sleep(pause)
		case <-ctx.Done():
			l.flush(spare)
			return
		}
	}
}

// flush writes the queue while new lines go to spare, and returns the buffer that is spare next.
func (l *Log) flush(spare []byte) []byte {
	l.mu.Lock()
	batch := l.pending
	l.pending = spare[:0]
	l.mu.Unlock()
	if len(batch) == 0 {
		return batch
	}

	n, _ := l.out.Write(batch) // A failure shows as dropped lines.

	written, dropped := countLines(batch[:n]), countLines(batch[n:])
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written += written
	l.dropped += dropped
	return batch
}

func countLines(text []byte) uint64 {
	return uint64(bytes.Count(text, []byte{'\n'}))
}
