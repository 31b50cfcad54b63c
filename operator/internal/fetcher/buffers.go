package fetcher

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

const (
	// baseBuffer is what every answer gets. The number of fetches bounds these, not the budget.
	baseBuffer = 32 << 10
	// streamBuffer is what an answer too large to hold gets if the budget allows, to save system calls.
	streamBuffer = 256 << 10
	// bufferClasses are the powers of two from baseBuffer to 4 MiB.
	bufferClasses = 8
)

// buffers lends memory within a budget, and never waits: an answer that gets none streams instead.
type buffers struct {
	free atomic.Int64
	// largest keeps a few large answers from taking the whole budget.
	largest int64
	pools   [bufferClasses]sync.Pool
}

func newBuffers(budget int64) *buffers {
	b := &buffers{largest: min(baseBuffer<<(bufferClasses-1), max(budget/4, baseBuffer))}
	b.free.Store(budget)
	return b
}

func bufferClass(size int64) int { return bits.Len64(uint64(max(size, 1)-1) / baseBuffer) }

// get returns a buffer of at least that size, or nil. It never refuses baseBuffer.
func (b *buffers) get(size int64) *[]byte {
	if size > b.largest {
		return nil
	}
	class := bufferClass(size)
	size = baseBuffer << class
	if class > 0 && b.free.Add(-size) < 0 {
		b.free.Add(size)
		return nil
	}
	if buffer, ok := b.pools[class].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, size))
}

// first returns a buffer of the first size that can be had, or nil.
func (b *buffers) first(sizes ...int64) *[]byte {
	for _, size := range sizes {
		if buffer := b.get(size); buffer != nil {
			return buffer
		}
	}
	return nil
}

func (b *buffers) put(buffer *[]byte) {
	size := int64(len(*buffer))
	if size > baseBuffer {
		b.free.Add(size)
	}
	b.pools[bufferClass(size)].Put(buffer)
}
