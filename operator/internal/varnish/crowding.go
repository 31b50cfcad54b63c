package varnish

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const (
	// headerPadding makes a small object count for more in its store. The VCL removes it on delivery.
	headerPadding = "Cacheproxy-Padding"
	// paddedHeaders leaves room, in one 8 KiB allocation, for what Varnish stores with the headers.
	paddedHeaders = 7600

	// The allowance is for an idle varnishd, and then for each byte that its stores count.
	idleAllowance    = 24 * plan.MiB
	allowancePercent = 16
)

var padding = strings.Repeat("-", paddedHeaders)

// crowding watches the memory that varnishd uses beyond what its stores count: about 700 bytes an
// object, and the allocator's rounding. A store of 200-byte objects would take 2.4 times its size, and
// cannot be shrunk while it runs. So while that memory is over its allowance, new small objects are
// padded: the store is then full, and evicts as usual, with as many objects as the memory allows.
type crowding struct {
	pid func() int

	mu      sync.Mutex
	checked time.Time
	crowded bool
}

// over reports whether the allowance is used up, given the bytes that the stores count.
func (c *crowding) over(stored int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.checked) < 50*time.Millisecond {
		return c.crowded
	}
	c.checked = time.Now()
	if process, err := procfs.NewProc(c.pid()); err == nil {
		if status, err := process.NewStatus(); err == nil {
			c.crowded = int64(status.RssAnon)-stored > idleAllowance+stored*allowancePercent/100
		}
	}
	return c.crowded
}

func pad(header http.Header) {
	room := paddedHeaders
	for name, values := range header {
		for _, value := range values {
			room -= len(name) + len(": \r\n") + len(value)
		}
	}
	if room > 0 {
		header.Set(headerPadding, padding[:room])
	}
}
