package readahead

import (
	"slices"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
	"cacheproxy.dev/cacheproxy/operator/internal/catalog"
	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
)

// Each four bytes are a row, and IDs are few, so that rows repeat and directories contain themselves.
func FuzzAnyRowsGiveAListingWhoseHintsAreFewAndItsOwn(f *testing.F) {
	f.Add([]byte{0, 1, 0, 0, 1, 2, 1, 7, 1, 3, 1, 8, 2, 4, 1, 0, 3, 4, 2, 9, 3, 4, 1, 10})
	f.Add([]byte{0, 1, 2, 0, 0, 2, 1, 0, 0, 1, 1, 0, 1, 5, 1, 7, 1, 5, 2, 7, 2, 1, 1, 0, 3, 1, 0, 7})
	f.Fuzz(func(t *testing.T, rows []byte) {
		b := &builder{listing: listing{object: object{repository: sim.Repository}}, reserve: func(int64) error { return nil }}
		_ = b.Begin(len(rows) / 4)
		var chunks []catalog.Chunk
		for row := range slices.Chunk(rows[:len(rows)/4*4], 4) {
			id, parent, digest := catalog.ID(row[1]%32), catalog.ID(row[2]%32), cvmfs.Digest{row[3]}
			if kind := catalog.Kind(row[0] % 4); kind > catalog.Chunked {
				chunks = append(chunks, catalog.Chunk{File: id, Offset: int64(row[2]), Digest: digest})
			} else {
				_ = b.Entry(catalog.Entry{Kind: kind, ID: id, Parent: parent, Name: row, Size: 1 << (row[1] / 5), Algorithm: cvmfs.Algorithm(row[2] % 3), Digest: digest})
			}
		}
		for _, chunk := range chunks {
			_ = b.Chunk(chunk)
		}
		l, now := b.finish(), time.Now()
		for place, file := range l.files {
			places := l.find(file.digest)
			if len(places) == 0 || place < int(l.groups[file.group].first) || place >= int(l.groups[file.group+1].first) {
				t.Fatalf("file %d is out of place", place)
			}
			hints, _ := l.missed(places, now)
			if len(hints) > batch || l.credit < 0 || l.credit > fullCredit {
				t.Fatalf("%d hints leave a credit of %d", len(hints), l.credit)
			}
			for _, h := range hints {
				if o, ok := objectAt(sim.Root + h.getFile()); !ok || o.repository != sim.Repository || o.digest != l.files[h.place].digest {
					t.Fatalf("a hint at %s", sim.Root+h.getFile())
				}
			}
		}
	})
}
