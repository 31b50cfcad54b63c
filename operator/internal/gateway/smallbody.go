package gateway

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"time"
)

// smallBodyWait is how long a body may take before it counts as a stream.
const smallBodyWait = 100 * time.Millisecond

type readCloser struct {
	io.Reader
	io.Closer
}

// readSmall reads a body that is small and comes quickly. Of any other it returns the start, and a
// reader of the rest.
func readSmall(body io.Reader) (content []byte, rest io.Reader, err error) {
	timeout := time.NewTimer(smallBodyWait)
	defer timeout.Stop()
	for len(content) < SmallBody {
		content = slices.Grow(content, 4<<10)
		read := &pendingRead{done: make(chan struct{})}
		go read.from(body, content[len(content):min(cap(content), SmallBody)])
		select {
		case <-timeout.C:
			return content, io.MultiReader(read, body), nil
		case <-read.done:
		}
		content = content[:len(content)+read.got.Len()]
		if errors.Is(read.err, io.EOF) && len(content) < SmallBody {
			return content, nil, nil
		} else if read.err != nil && !errors.Is(read.err, io.EOF) {
			return nil, nil, read.err
		}
	}
	return content, body, nil
}

// pendingRead is one read that is under way, and then a reader of what it got.
type pendingRead struct {
	done chan struct{}
	got  bytes.Reader
	err  error
}

func (p *pendingRead) from(source io.Reader, buffer []byte) {
	defer close(p.done)
	var n int
	n, p.err = source.Read(buffer)
	p.got.Reset(buffer[:n])
}

func (p *pendingRead) Read(buffer []byte) (int, error) {
	<-p.done
	if p.got.Len() == 0 && p.err != nil {
		return 0, p.err
	}
	return p.got.Read(buffer)
}
