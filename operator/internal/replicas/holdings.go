package replicas

import (
	"bufio"
	"cmp"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// holdingOverhead is an entry's memory besides its text.
const holdingOverhead = 200

// holdings lists what the engine is likely to hold, since Varnish cannot. It learns of each miss and
// of a sample of the hits, and forgets the least recent when its budget is spent.
type holdings struct {
	mu      sync.Mutex
	free    int64
	entries *simplelru.LRU[string, holding]
}

type holding struct {
	uri, host string
	hits      int
}

func (h holding) size() int64 { return int64(holdingOverhead + len(h.uri) + len(h.host)) }

func newHoldings(budget int64) *holdings {
	entries, _ := simplelru.NewLRU[string, holding](math.MaxInt, nil)
	return &holdings{free: budget, entries: entries}
}

func (h *holdings) add(uri, host string) { h.note(holding{uri: uri, host: host}) }
func (h *holdings) hit(uri string)       { h.note(holding{uri: uri, host: "cache", hits: 1}) }

func (h *holdings) note(entry holding) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if known, ok := h.entries.Peek(entry.uri); ok {
		known.hits += entry.hits
		h.entries.Add(known.uri, known)
		return
	}
	h.entries.Add(entry.uri, entry)
	for h.free -= entry.size(); h.free < 0; {
		_, oldest, _ := h.entries.RemoveOldest()
		h.free += oldest.size()
	}
}

// write lists them all: the most hit first, then the most recent.
func (h *holdings) write(w io.Writer) {
	h.mu.Lock()
	entries := h.entries.Values()
	h.mu.Unlock()
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(a, b holding) int { return cmp.Compare(b.hits, a.hits) })
	writeHoldings(w, entries)
}

// writeHoldings writes "host uri" lines.
func writeHoldings(w io.Writer, entries []holding) {
	lines := bufio.NewWriter(w)
	for _, entry := range entries {
		_, _ = lines.WriteString(entry.host + " " + entry.uri + "\n")
	}
	_ = lines.Flush()
}

// readHoldings reads what writeHoldings wrote, as far as a budget goes. It skips any other line.
func readHoldings(r io.Reader, budget int64) []holding {
	var entries []holding
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 2*plan.MaxRequestSize)
	for lines.Scan() {
		host, uri, _ := strings.Cut(lines.Text(), " ")
		entry := holding{uri: uri, host: host}
		if budget -= entry.size(); budget < 0 {
			break
		}
		if strings.HasPrefix(uri, "/") && !strings.ContainsAny(host+uri, " \r") {
			entries = append(entries, entry)
		}
	}
	return entries
}
