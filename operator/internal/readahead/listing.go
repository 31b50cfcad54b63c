package readahead

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"math"
	"slices"
	"sort"
	"time"
	"unsafe"

	"cacheproxy.dev/cacheproxy/operator/internal/catalog"
	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
)

// A listing is what is kept of a catalog. It has no pointers per file, so the collector skips it.
type listing struct {
	object
	// useful is set once a miss has been found in it.
	useful bool
	// files are in the order of their groups, and a file's chunks in their own.
	files []file
	// byDigest is the places in files, in the order of their digests.
	byDigest []uint32
	// groups ends with one that has no files. The first stands for "none".
	groups []group
	// credit is the KiB that may yet be fetched ahead. See plan.go.
	credit int
}

// A file is one object: a whole file, or a chunk.
type file struct {
	digest cvmfs.Digest
	group  uint32
	// size is in KiB before compression. A chunk has chunkCost.
	size uint16
	// sort is alike for names that end alike.
	sort uint8
	// bits holds the algorithm, and above it the state.
	bits uint8
}

type state uint8

const (
	untouched state = iota
	hinted
	// cached is a file that a client has read, or that the cache turned out to hold.
	cached
)

func (f *file) algorithm() cvmfs.Algorithm { return cvmfs.Algorithm(f.bits & 0xf) }
func (f *file) state() state               { return state(f.bits >> 4) }
func (f *file) setState(s state)           { f.bits = f.bits&0xf | uint8(s)<<4 }

// A group is a directory, or the chunks of one file.
type group struct {
	// first is its first place in files.
	first uint32
	// parent, child and sibling link the directories into a tree.
	parent, child, sibling uint32
	// touched is when the states of its files were last needed, in Unix seconds.
	touched uint32
	chunks  bool
	// algorithm is that of the chunks.
	algorithm cvmfs.Algorithm
}

const (
	bytesPerFile  = int64(unsafe.Sizeof(file{})) + 4
	bytesPerGroup = int64(unsafe.Sizeof(group{}))
)

func (l *listing) bytes() int64 {
	return int64(cap(l.files))*bytesPerFile + int64(cap(l.groups))*bytesPerGroup
}

// find lists the first few places of an object. Files of the same content share one.
func (l *listing) find(digest cvmfs.Digest) []uint32 {
	const most = 8
	from := sort.Search(len(l.byDigest), func(i int) bool { return bytes.Compare(l.files[l.byDigest[i]].digest[:], digest[:]) >= 0 })
	to := from
	for to < min(from+most, len(l.byDigest)) && l.files[l.byDigest[to]].digest == digest {
		to++
	}
	return l.byDigest[from:to]
}

// visit returns the places of a group's files. It forgets their states once they are old enough to be wrong.
func (l *listing) visit(id uint32, now time.Time) (from, to int) {
	g := &l.groups[id]
	from, to = int(g.first), int(l.groups[id+1].first)
	if now.Sub(time.Unix(int64(g.touched), 0)) > holdTime {
		for i := from; i < to; i++ {
			l.files[i].setState(untouched)
		}
	}
	g.touched = uint32(now.Unix())
	return from, to
}

// A builder is the catalog.Visitor that makes a listing.
type builder struct {
	listing
	// reserve makes room for a listing of so many bytes.
	reserve func(bytes int64) error
	ids     map[catalog.ID]uint32
	// offsets are those of the chunks, which are the last of files.
	offsets []int64
}

// bytesPerID is about what the builder's map takes for a group.
const bytesPerID = 24

func (b *builder) Begin(rows int) error {
	if err := b.reserve(int64(rows) * bytesPerFile); err != nil {
		return err
	}
	b.files, b.groups, b.ids = make([]file, 0, rows), make([]group, 1), map[catalog.ID]uint32{}
	return nil
}

func (b *builder) group(id catalog.ID) uint32 {
	n, ok := b.ids[id]
	if !ok {
		n = uint32(len(b.groups))
		b.ids[id], b.groups = n, append(b.groups, group{})
	}
	return n
}

func (b *builder) Entry(e catalog.Entry) error {
	groups := cap(b.groups)
	switch e.Kind {
	case catalog.Directory:
		self, parent := b.group(e.ID), b.group(e.Parent)
		if b.groups[self].parent == 0 {
			b.groups[self].parent, b.groups[self].sibling = parent, b.groups[parent].child
			b.groups[parent].child = self
		}
	case catalog.Chunked:
		self := b.group(e.ID)
		b.groups[self].chunks, b.groups[self].algorithm = true, e.Algorithm
	case catalog.File:
		size := uint16(min(e.Size>>10+1, math.MaxUint16))
		b.files = append(b.files, file{digest: e.Digest, group: b.group(e.Parent), size: size, sort: sortOf(e.Name), bits: uint8(e.Algorithm)})
	}
	if cap(b.groups) == groups {
		return nil
	}
	return b.reserve(b.bytes() + int64(len(b.groups))*bytesPerID)
}

// sortOf hashes a name's last extension.
func sortOf(name []byte) uint8 {
	dot := bytes.LastIndexByte(name, '.')
	if dot < 0 {
		return 0
	}
	return uint8(crc32.ChecksumIEEE(name[dot:]))
}

func (b *builder) Chunk(c catalog.Chunk) error {
	if n := b.ids[c.File]; b.groups[n].chunks {
		b.files = append(b.files, file{digest: c.Digest, group: n, size: chunkCost, bits: uint8(b.groups[n].algorithm)})
		b.offsets = append(b.offsets, c.Offset)
	}
	return nil
}

// chunksByOffset sorts chunks, and their offsets with them.
type chunksByOffset struct {
	files   []file
	offsets []int64
}

func (c chunksByOffset) Len() int           { return len(c.files) }
func (c chunksByOffset) Less(i, j int) bool { return c.offsets[i] < c.offsets[j] }
func (c chunksByOffset) Swap(i, j int) {
	c.files[i], c.files[j], c.offsets[i], c.offsets[j] = c.files[j], c.files[i], c.offsets[j], c.offsets[i]
}

func (b *builder) finish() *listing {
	sort.Sort(chunksByOffset{b.files[len(b.files)-len(b.offsets):], b.offsets})
	l := b.listing
	l.groups, l.credit = slices.Clone(append(l.groups, group{})), fullCredit

	// A counting sort by group, which keeps the order within each and needs no second copy of the files.
	places := make([]uint32, len(l.files))
	for i := range l.files {
		next := &l.groups[l.files[i].group+1]
		places[i] = next.first
		next.first++
	}
	for id := 1; id < len(l.groups); id++ {
		l.groups[id].first += l.groups[id-1].first
	}
	for i := range places {
		places[i] += l.groups[l.files[i].group].first
	}
	for i := range places {
		for to := places[i]; int(to) != i; to = places[i] {
			l.files[i], l.files[to], places[i], places[to] = l.files[to], l.files[i], places[to], to
		}
	}

	l.byDigest = places
	slices.SortFunc(l.byDigest, func(a, b uint32) int {
		return cmp.Or(bytes.Compare(l.files[a].digest[:], l.files[b].digest[:]), cmp.Compare(a, b))
	})
	return &l
}
