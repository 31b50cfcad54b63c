package disk

import (
	"container/heap"
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime/debug"
)

// load builds the index of the most recently used files, and evicts those that exceed maxObjects. It
// removes what a crash left half written, and the files from before encryption was turned on or off.
// In read-only mode it removes nothing.
func (w *writer) load(ctx context.Context) error {
	index := newIndex()
	var byAge *entryHeap
	err := w.dir.each(ctx, func(n name, suffix string) error {
		path := w.dir.pathWith(n, suffix)
		if suffix != w.dir.suffix {
			if w.readOnly {
				return nil
			}
			return removeFile(path)
		}
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		index.add(n, blocksOf(info.Size()), uint32(info.ModTime().Unix()))
		if index.count <= w.maxObjects {
			return nil
		}
		if byAge == nil {
			byAge = newEntryHeap(index)
		} else {
			heap.Push(byAge, *index.link(n))
		}
		oldest := index.at(heap.Pop(byAge).(uint32)).name
		index.remove(oldest)
		w.warnIndexFull()
		if w.readOnly {
			return nil
		}
		w.evictions.Add(1)
		return removeFile(w.dir.path(oldest))
	})
	if err != nil {
		return err
	}
	index.sort()
	debug.FreeOSMemory() // The listing has left as much garbage as the index is large.
	w.mu.Lock()
	defer w.mu.Unlock()
	w.index = index
	return nil
}

// entryHeap is a min-heap of an index's entries by their stamps.
type entryHeap struct {
	index   *index
	entries []uint32
}

func newEntryHeap(x *index) *entryHeap {
	h := &entryHeap{x, x.listEntries()}
	heap.Init(h)
	return h
}

func (h *entryHeap) Len() int       { return len(h.entries) }
func (h *entryHeap) Swap(i, j int)  { h.entries[i], h.entries[j] = h.entries[j], h.entries[i] }
func (h *entryHeap) Push(entry any) { h.entries = append(h.entries, entry.(uint32)) }

func (h *entryHeap) Less(i, j int) bool {
	return h.index.at(h.entries[i]).stamped < h.index.at(h.entries[j]).stamped
}

func (h *entryHeap) Pop() any {
	last := h.entries[len(h.entries)-1]
	h.entries = h.entries[:len(h.entries)-1]
	return last
}
