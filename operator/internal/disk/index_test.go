package disk

import (
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

func numbered(i int) (n name) {
	binary.BigEndian.PutUint64(n[8:], uint64(i))
	return n
}

func TestIndexKeepsTheOrderThatAPlainListWould(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	x, list := newIndex(), []name{}
	for range 20_000 {
		n := numbered(random.IntN(3000))
		at := slices.Index(list, n)
		if at >= 0 {
			list = slices.Delete(list, at, at+1)
		}
		switch random.IntN(4) {
		case 0:
			x.remove(n)
		case 1:
			if held := x.use(n) != nil; held != (at >= 0) {
				t.Fatalf("%x: held is %t", n, held)
			} else if held {
				list = append(list, n)
			}
		default:
			x.add(n, 2, 0)
			list = append(list, n)
		}
	}
	if x.count != len(list) || x.used != int64(len(list))*costOf(2) || x.made > 3001 {
		t.Fatalf("%d entries of %d made take %d, for %d files", x.count, x.made, x.used, len(list))
	}
	for _, want := range list {
		got, _ := x.oldest()
		if got != want {
			t.Fatalf("the oldest is %x, want %x", got, want)
		}
		x.remove(got)
	}
}

func TestIndexStaysWithinItsBytesPerObject(t *testing.T) {
	const objects = 1<<18 + 1 // just after the buckets have doubled
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, x := heap(), newIndex()
	for i := range objects {
		x.add(numbered(i), 1, uint32(objects-i))
	}
	x.sort()
	if each := (heap() - before) / objects; each > bytesPerObject {
		t.Errorf("an object takes %d bytes", each)
	}
	if oldest, _ := x.oldest(); oldest != numbered(objects-1) {
		t.Errorf("the oldest is %x", oldest)
	}
}
