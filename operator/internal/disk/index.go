package disk

import (
	"cmp"
	"hash/maphash"
	"slices"
)

const (
	// bytesPerObject is an entry, up to two buckets, and one more while they grow or are sorted.
	bytesPerObject = 48
	pageSize       = 4096
)

// index lists the files in order of use. It is a hash table of its own, because a Go map and a list
// take twice the memory, and as much again while they grow. Entries refer to each other by number.
// Entry 0 stands for none, and joins the two ends of the list.
type index struct {
	seed    maphash.Seed
	buckets []uint32
	pages   []*[pageSize]entry
	// made counts the entries ever used. Those that are free again are chained from spare.
	made, spare uint32

	count int
	used  int64
}

type entry struct {
	name   name
	blocks uint32
	// stamped is the file's modification time in Unix seconds, which carries the order across restarts.
	stamped             uint32
	newer, older, chain uint32
}

func newIndex() *index {
	return &index{seed: maphash.MakeSeed(), buckets: make([]uint32, 1024), pages: []*[pageSize]entry{{}}, made: 1}
}

func (x *index) at(i uint32) *entry { return &x.pages[i/pageSize][i%pageSize] }

// link returns the place that holds the number of a name's entry, or else the 0 that ends its chain.
func (x *index) link(n name) *uint32 {
	link := &x.buckets[maphash.Comparable(x.seed, n)%uint64(len(x.buckets))]
	for *link != 0 && x.at(*link).name != n {
		link = &x.at(*link).chain
	}
	return link
}

// add enters a file as the newest.
func (x *index) add(n name, blocks, stamped uint32) {
	x.remove(n)
	if x.count >= len(x.buckets) {
		x.grow()
	}
	i := x.spare
	if i != 0 {
		x.spare = x.at(i).chain
	} else {
		if i, x.made = x.made, x.made+1; i%pageSize == 0 {
			x.pages = append(x.pages, &[pageSize]entry{})
		}
	}
	*x.at(i) = entry{name: n, blocks: blocks, stamped: stamped}
	*x.link(n) = i
	x.push(i)
	x.count++
	x.used += costOf(blocks)
}

func (x *index) grow() {
	x.buckets = make([]uint32, 2*len(x.buckets))
	for i := x.at(0).newer; i != 0; i = x.at(i).newer {
		x.at(i).chain = 0
		*x.link(x.at(i).name) = i
	}
}

func (x *index) remove(n name) {
	link := x.link(n)
	i := *link
	if i == 0 {
		return
	}
	x.unlist(i)
	e := x.at(i)
	*link, e.chain, x.spare = e.chain, x.spare, i
	x.count--
	x.used -= costOf(e.blocks)
}

// use makes a file the newest, and returns its entry, or nil if there is none.
func (x *index) use(n name) *entry {
	i := *x.link(n)
	if i == 0 {
		return nil
	}
	x.unlist(i)
	x.push(i)
	return x.at(i)
}

func (x *index) oldest() (name, bool) {
	return x.at(x.at(0).newer).name, x.count > 0
}

// listEntries returns the numbers of all entries in use.
func (x *index) listEntries() []uint32 {
	entries := make([]uint32, 0, x.count)
	for i := x.at(0).newer; i != 0; i = x.at(i).newer {
		entries = append(entries, i)
	}
	return entries
}

// sort puts the files in the order of their stamps.
func (x *index) sort() {
	order := x.listEntries()
	slices.SortFunc(order, func(a, b uint32) int { return cmp.Compare(x.at(a).stamped, x.at(b).stamped) })
	*x.at(0) = entry{}
	for _, i := range order {
		x.push(i)
	}
}

func (x *index) push(i uint32) {
	ends, e := x.at(0), x.at(i)
	e.older, e.newer = ends.older, 0
	x.at(ends.older).newer = i
	ends.older = i
}

func (x *index) unlist(i uint32) {
	e := x.at(i)
	x.at(e.older).newer = e.newer
	x.at(e.newer).older = e.older
}
