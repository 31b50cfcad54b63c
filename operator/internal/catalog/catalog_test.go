package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/release"
	"cacheproxy.dev/cacheproxy/e2e/sim"
	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
)

// names collects the paths of the objects that a catalog names.
type names struct {
	paths      []string
	algorithms map[ID]cvmfs.Algorithm
}

func (n *names) Begin(int) error { n.algorithms = map[ID]cvmfs.Algorithm{}; return nil }

func (n *names) Entry(e Entry) error {
	n.algorithms[e.ID] = e.Algorithm
	if e.Kind == File {
		n.paths = append(n.paths, sim.Root+cvmfs.Hash{Algorithm: e.Algorithm, Digest: e.Digest}.FormatFile())
	}
	return nil
}

func (n *names) Chunk(c Chunk) error {
	n.paths = append(n.paths, sim.Root+cvmfs.Hash{Algorithm: n.algorithms[c.File], Digest: c.Digest}.FormatFile()+"P")
	return nil
}

func read(ctx context.Context, t *testing.T, packed []byte) ([]string, error) {
	t.Helper()
	dir, visitor := t.TempDir(), &names{}
	err := Read(ctx, dir, bytes.NewReader(packed), visitor)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	return visitor.paths, err
}

func made(t testing.TB, script string) []byte {
	t.Helper()
	c, err := release.NewCatalog(t.Context(), nil, script)
	if err != nil {
		t.Fatal(err)
	}
	return c.Body
}

func realCatalogs() (packed [][]byte) {
	for _, path := range sim.Objects() {
		if strings.HasSuffix(path, "C") {
			packed = append(packed, sim.File(path))
		}
	}
	return packed
}

func TestRealCatalogsNameExactlyTheRepositorysFilesAndChunks(t *testing.T) {
	var got []string
	for _, packed := range realCatalogs() {
		paths, err := read(t.Context(), t, packed)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, paths...)
	}
	slices.Sort(got)
	want := slices.DeleteFunc(sim.Objects(), func(path string) bool {
		// An empty file is stored in 8 bytes.
		return strings.ContainsAny(path[len(path)-1:], "CHLTXM") || len(sim.File(path)) == 8
	})
	if got = slices.Compact(got); !slices.Equal(got, want) {
		t.Errorf("got %d objects, want %d", len(got), len(want))
	}
}

func TestACatalogThatIsNotPlainDataIsRefused(t *testing.T) {
	const endless = `WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT n md5path_1, n offset, n hash FROM c`
	var manyTables strings.Builder
	for i := range 2 * maxSchemaRows {
		fmt.Fprintf(&manyTables, "CREATE TABLE t%d (n);", i)
	}
	whole := made(t, release.Schema)
	for name, c := range map[string]struct {
		packed []byte
		want   string
	}{
		"not compressed":    {[]byte("plain text"), "zlib"},
		"cut short":         {whole[:len(whole)/2], "unexpected EOF"},
		"no database":       {release.Pack([]byte("text")).Body, "not an SQLite file"},
		"other tables":      {made(t, "CREATE TABLE t (n)"), `no plain table "catalog"`},
		"an endless view":   {made(t, release.Schema+"DROP TABLE chunks; CREATE VIEW chunks AS "+endless), `no plain table "chunks"`},
		"a virtual table":   {made(t, release.Schema+"DROP TABLE chunks; CREATE VIRTUAL TABLE chunks USING rtree(md5path_1, offset, hash)"), `no plain table "chunks"`},
		"a computed column": {made(t, release.Schema+"ALTER TABLE chunks ADD more AS (zeroblob(1e9))"), `no plain table "chunks"`},
		"a huge value":      {made(t, release.Schema+"INSERT INTO chunks VALUES (1, 1, 0, 1, zeroblob(1e6))"), "too big"},
		"a huge schema":     {made(t, release.Schema+manyTables.String()), "its schema has more"},
		"text for a number": {made(t, release.Schema+"INSERT INTO chunks VALUES (1, 1, 'far', 1, NULL)"), "offset"},
	} {
		if _, err := read(t.Context(), t, c.packed); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestRowsThatNameNoObjectAreLeftOut(t *testing.T) {
	// The small pages spread the schema over a tree, as in older catalogs.
	script := "PRAGMA page_size = 512;" + release.Schema + `
		INSERT INTO chunks VALUES (1, 1, 0, 1, x'01');
		INSERT INTO catalog (md5path_1, parent_1, flags, size, hash) VALUES
			(1, 0, 4, 1, x'01'), (2, 0, 4, 1, NULL), (3, 0, 4, 0, zeroblob(20)),
			(4, 0, 132, 1, zeroblob(20)), (5, 0, 1796, 1, zeroblob(20)), (6, 0, 12, 1, zeroblob(20))`
	if paths, err := read(t.Context(), t, made(t, script)); err != nil || len(paths) > 0 {
		t.Errorf("got %v, %v", paths, err)
	}
}

func TestUnpackingStopsAtItsLimitAndWithItsContext(t *testing.T) {
	bomb := release.Pack(make([]byte, 16<<20)).Body
	var content bytes.Buffer
	if err := unpack(t.Context(), &content, bytes.NewReader(bomb), 2<<20); err == nil || content.Len() > 3<<20 {
		t.Errorf("got %v after %d bytes", err, content.Len())
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := read(ended, t, bomb); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func unpacked(t testing.TB, packed []byte) []byte {
	t.Helper()
	var content bytes.Buffer
	if err := unpack(t.Context(), &content, bytes.NewReader(packed), MaxSize); err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}

func TestDamageIsAnErrorAndNeverACrash(t *testing.T) {
	intact := unpacked(t, realCatalogs()[0])
	random, refused := rand.New(rand.NewPCG(1, 1)), 0
	for range 100 {
		damaged := slices.Clone(intact)
		for range 50 {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		if _, err := read(t.Context(), t, release.Pack(damaged).Body); err != nil {
			refused++
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

// promised holds a reading to what a Visitor relies on.
type promised struct {
	t      *testing.T
	left   int
	chunks bool
}

func (p *promised) Begin(rows int) error {
	if p.left = rows; rows < 0 || rows > maxRows {
		p.t.Errorf("%d rows are announced", rows)
	}
	return nil
}

func (p *promised) row() error {
	if p.left--; p.left < 0 {
		p.t.Error("there are more rows than were announced")
	}
	return nil
}

func (p *promised) Entry(e Entry) error {
	if p.chunks || len(e.Name) > maxValue || e.Kind != Directory && (e.Size <= 0 || !e.Algorithm.Known()) {
		p.t.Errorf("got %+v; after a chunk: %t", e, p.chunks)
	}
	return p.row()
}

func (p *promised) Chunk(Chunk) error {
	p.chunks = true
	return p.row()
}

// The database is fuzzed unpacked, since zlib's checksum would refuse nearly every change.
func FuzzADatabaseIsRefusedOrReadWithinItsLimits(f *testing.F) {
	f.Add(unpacked(f, made(f, "PRAGMA page_size = 512;"+release.Schema+`
		INSERT INTO chunks VALUES (3, 1, 0, 1, zeroblob(20)), (3, 1, 1, 1, zeroblob(20));
		INSERT INTO catalog (md5path_1, parent_1, flags, size, hash, name) VALUES
			(1, 0, 1, 1, NULL, 'lib'), (2, 1, 260, 9, zeroblob(20), 'a.py'), (3, 1, 68, 2, NULL, 'large')`)))
	f.Add(unpacked(f, slices.MinFunc(realCatalogs(), func(a, b []byte) int { return len(a) - len(b) })))
	f.Fuzz(func(t *testing.T, database []byte) {
		dir := t.TempDir()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := Read(ctx, dir, bytes.NewReader(release.Pack(database).Body), &promised{t: t})
		if left, _ := os.ReadDir(dir); len(left) > 0 || ctx.Err() != nil {
			t.Errorf("left %v after %v", left, err)
		}
	})
}
