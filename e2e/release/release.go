package release

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"database/sql"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"sync/atomic"

	_ "modernc.org/sqlite" // The driver.

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// ChunkSize is the mean of CVMFS's chunks. Larger files are cut up.
const ChunkSize = 8 << 20

// Schema is that of a real catalog, as far as files go.
const Schema = `
CREATE TABLE catalog (md5path_1 INTEGER, md5path_2 INTEGER, parent_1 INTEGER, parent_2 INTEGER, hardlinks INTEGER,
  hash BLOB, size INTEGER, mode INTEGER, mtime INTEGER, flags INTEGER, name TEXT, symlink TEXT, uid INTEGER, gid INTEGER,
  xattr BLOB, CONSTRAINT pk_catalog PRIMARY KEY (md5path_1, md5path_2));
CREATE INDEX idx_catalog_parent ON catalog (parent_1, parent_2);
CREATE TABLE chunks (md5path_1 INTEGER, md5path_2 INTEGER, offset INTEGER, size INTEGER, hash BLOB,
  CONSTRAINT pk_chunks PRIMARY KEY (md5path_1, md5path_2, offset, size));
`

// An entry's flags.
const (
	flagDirectory = 1
	flagFile      = 4
	flagChunked   = 64
)

// A Release is a trace as objects of sim.Repository, none of which another Release has.
type Release struct {
	Catalog Catalog
	// Objects are all its files and chunks.
	Objects []sim.Object
	// Reads are those that the job reads after the catalog, in order. It reads whole what it opens.
	Reads []sim.Object
}

// A Catalog is as a Stratum 1 stores it.
type Catalog struct {
	Path string
	Body []byte
}

// Publish puts the release on an origin.
func (r *Release) Publish(origin *sim.Stratum1) {
	origin.Put(r.Catalog.Path, r.Catalog.Body)
	origin.Add(r.Objects...)
}

// seeds start far above those that tests and benchmarks pick.
var seeds atomic.Uint64

func newObject(size int64) sim.Object {
	return sim.NewObject(1<<48+seeds.Add(1), max(size, 8), sim.SHA1)
}

func digest(o sim.Object) []byte {
	raw, _ := hex.DecodeString(strings.ReplaceAll(strings.TrimPrefix(o.Path, sim.Root+"/data/"), "/", ""))
	return raw
}

// New makes a release with one catalog.
func New(ctx context.Context, trace Trace) (r *Release, err error) {
	r = &Release{}
	parts := make([][]sim.Object, len(trace))
	r.Catalog, err = NewCatalog(ctx, func(tx *sql.Tx) error {
		w, err := newWriter(ctx, tx)
		for i := 0; i < len(trace) && err == nil; i++ {
			parts[i], err = w.addFile(ctx, trace[i])
			r.Objects = append(r.Objects, parts[i]...)
		}
		return err
	}, Schema)
	for _, i := range trace.opened() {
		r.Reads = append(r.Reads, parts[i]...)
	}
	return r, err
}

// NewCatalog packs the database that some SQL and then fill, unless that is nil, have made.
func NewCatalog(ctx context.Context, fill func(*sql.Tx) error, script string) (Catalog, error) {
	dir, err := os.MkdirTemp("", "catalog")
	if err != nil {
		return Catalog{}, err
	}
	defer os.RemoveAll(dir)
	db, err := sql.Open("sqlite", dir+"/db?_pragma=synchronous(off)&_pragma=cache_size(-200000)")
	if err != nil {
		return Catalog{}, err
	}
	defer db.Close()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return Catalog{}, err
	}
	if _, err = tx.ExecContext(ctx, script); err == nil && fill != nil {
		err = fill(tx)
	}
	if err := errors.Join(err, tx.Commit()); err != nil {
		return Catalog{}, err
	}
	content, err := os.ReadFile(dir + "/db")
	return Pack(content), err
}

// LargeCatalog has so many entries, a tenth of them directories. The objects that it names do not exist.
func LargeCatalog(ctx context.Context, entries int) (Catalog, error) {
	return NewCatalog(ctx, nil, Schema+fmt.Sprintf(`
		WITH RECURSIVE row(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM row WHERE n < %d)
		INSERT INTO catalog SELECT n * %[2]d, random(), n / 10 * %[2]d, random(), 1, iif(n * 10 > %[1]d, randomblob(20), NULL),
			1 + abs(random() %% 20000), 420, 1700000000, iif(n * 10 > %[1]d, %[3]d, %[4]d), 'a_usual_name_' || n || '.py', '', 0, 0, NULL
		FROM row`, entries, int64(1)<<40+1, flagFile, flagDirectory))
}

// Pack compresses and names any bytes as a catalog.
func Pack(content []byte) Catalog {
	var packed bytes.Buffer
	compressor, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	_, _ = compressor.Write(content)
	_ = compressor.Close()
	sum := sha1.Sum(packed.Bytes())
	return Catalog{sim.Root + "/data/" + hex.EncodeToString(sum[:1]) + "/" + hex.EncodeToString(sum[1:]) + "C", packed.Bytes()}
}

// A writer adds rows to a catalog.
type writer struct {
	entries, chunks *sql.Stmt
	directories     map[string]bool
}

func newWriter(ctx context.Context, tx *sql.Tx) (*writer, error) {
	entries, err := tx.PrepareContext(ctx, `INSERT INTO catalog VALUES (?, ?, ?, ?, 1, ?, ?, 420, 1700000000, ?, ?, '', 0, 0, NULL)`)
	if err != nil {
		return nil, err
	}
	chunks, err := tx.PrepareContext(ctx, `INSERT INTO chunks VALUES (?, ?, ?, ?, ?)`)
	return &writer{entries, chunks, map[string]bool{}}, err
}

func pathID(name string) (first, second int64) {
	sum := md5.Sum([]byte("/" + name))
	return int64(binary.LittleEndian.Uint64(sum[:])), int64(binary.LittleEndian.Uint64(sum[8:]))
}

func (w *writer) addEntry(ctx context.Context, name string, flags int, size int64, hash []byte) error {
	var parent1, parent2 int64
	if name != "." {
		dir := path.Dir(name)
		parent1, parent2 = pathID(dir)
		if !w.directories[dir] {
			w.directories[dir] = true
			if err := w.addEntry(ctx, dir, flagDirectory, 4096, nil); err != nil {
				return err
			}
		}
	}
	id1, id2 := pathID(name)
	_, err := w.entries.ExecContext(ctx, id1, id2, parent1, parent2, hash, size, flags, path.Base(name))
	return err
}

func (w *writer) addFile(ctx context.Context, f File) (parts []sim.Object, err error) {
	if f.Size <= ChunkSize {
		o := newObject(f.Stored)
		return []sim.Object{o}, w.addEntry(ctx, f.Path, flagFile, f.Size, digest(o))
	}
	id1, id2 := pathID(f.Path)
	for offset := int64(0); offset < f.Size; offset += ChunkSize {
		size := min(ChunkSize, f.Size-offset)
		o := newObject(size * f.Stored / f.Size)
		if _, err := w.chunks.ExecContext(ctx, id1, id2, offset, size, digest(o)); err != nil {
			return nil, err
		}
		o.Path += "P"
		parts = append(parts, o)
	}
	return parts, w.addEntry(ctx, f.Path, flagFile|flagChunked, f.Size, nil)
}
