// Package catalog reads CVMFS file catalogs. A catalog is outside data: it is read under caps on its
// size, its rows and its schema, and nothing in it is executed.
package catalog

import (
	"compress/zlib"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
)

const (
	// MaxSize is the most that a catalog may unpack to.
	MaxSize = 512 << 20
	// maxRows is the most entries and chunks together.
	maxRows = 2_000_000
	// maxValue is the longest statement or value that SQLite reads. A name has at most 255 bytes.
	maxValue = 8 << 10
)

// The bits of an entry's flags.
const (
	flagDirectory  = 1
	flagFile       = 4
	flagLink       = 8
	flagChunked    = 64
	flagExternal   = 128
	algorithmShift = 8
	algorithmMask  = 7
)

// ID stands for a path. It is half of the path's MD5.
type ID int64

// Kind is what an Entry is.
type Kind int

// The kinds. Links, devices, empty files and external data name nothing worth fetching, and are left out.
const (
	Directory Kind = iota
	File
	Chunked
)

// Entry is a directory or a file.
type Entry struct {
	Kind       Kind
	ID, Parent ID
	// Name is valid only until the next entry.
	Name []byte
	// Size is before compression.
	Size      int64
	Algorithm cvmfs.Algorithm
	// Digest is set for a File.
	Digest cvmfs.Digest
}

// Chunk is a part of a Chunked file, and has that file's algorithm.
type Chunk struct {
	File   ID
	Offset int64
	Digest cvmfs.Digest
}

// A Visitor is given the number of rows, then the entries, and then the chunks, each in any order.
// Its first error ends the reading.
type Visitor interface {
	Begin(rows int) error
	Entry(Entry) error
	Chunk(Chunk) error
}

// Read unpacks a catalog into a file in dir, visits its rows, and removes the file.
func Read(ctx context.Context, dir string, packed io.Reader, visitor Visitor) error {
	file, err := os.CreateTemp(dir, "catalog")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := unpack(ctx, file, packed, MaxSize); err != nil {
		return err
	}
	if err := checkSchemaSize(file); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: file.Name(), RawQuery: "mode=ro&immutable=1"}).String())
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, limit := range []int{sqlite3.SQLITE_LIMIT_LENGTH, sqlite3.SQLITE_LIMIT_SQL_LENGTH} {
		if _, err := sqlite.Limit(conn, limit, maxValue); err != nil {
			return err
		}
	}
	if err := checkTables(ctx, conn); err != nil {
		return err
	}
	return visit(ctx, conn, visitor)
}

func unpack(ctx context.Context, to io.Writer, packed io.Reader, limit int64) error {
	content, err := zlib.NewReader(packed)
	if err != nil {
		return err
	}
	for size := int64(0); ctx.Err() == nil; {
		n, err := io.CopyN(to, content, 1<<20)
		if size += n; size > limit {
			return fmt.Errorf("it unpacks to more than %d MiB", limit>>20)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// visit has no WHERE and no ORDER BY, so SQLite holds nothing back, and each step is short.
func visit(ctx context.Context, conn *sql.Conn, visitor Visitor) error {
	var rows int
	if err := conn.QueryRowContext(ctx, `SELECT (SELECT count(*) FROM catalog) + (SELECT count(*) FROM chunks)`).Scan(&rows); err != nil {
		return err
	}
	if rows > maxRows {
		return fmt.Errorf("it has %d rows, and the limit is %d", rows, maxRows)
	}
	if err := visitor.Begin(rows); err != nil {
		return err
	}
	each := func(query string, row func() error, columns ...any) error {
		result, err := conn.QueryContext(ctx, query)
		if err != nil {
			return err
		}
		defer result.Close()
		for result.Next() {
			if rows--; rows < 0 {
				return errors.New("its tables have more rows than its indexes")
			}
			if err := result.Scan(columns...); err != nil {
				return err
			}
			if err := row(); err != nil {
				return err
			}
		}
		return result.Err()
	}

	var id, parent, size, flags, offset int64
	var hash, name sql.RawBytes
	err := each(`SELECT md5path_1, parent_1, size, flags, hash, name FROM catalog`, func() error {
		e := Entry{ID: ID(id), Parent: ID(parent), Name: name, Size: size, Algorithm: cvmfs.Algorithm(flags >> algorithmShift & algorithmMask)}
		switch {
		case flags&flagDirectory != 0:
			e.Kind = Directory
		case flags&(flagFile|flagLink|flagExternal) != flagFile || !e.Algorithm.Known() || size <= 0:
			return nil
		case flags&flagChunked != 0:
			e.Kind = Chunked
		case len(hash) == len(e.Digest):
			e.Kind, e.Digest = File, cvmfs.Digest(hash)
		default:
			return nil
		}
		return visitor.Entry(e)
	}, &id, &parent, &size, &flags, &hash, &name)
	if err != nil {
		return err
	}
	return each(`SELECT md5path_1, offset, hash FROM chunks`, func() error {
		if len(hash) != len(cvmfs.Digest{}) {
			return nil
		}
		return visitor.Chunk(Chunk{File: ID(id), Offset: offset, Digest: cvmfs.Digest(hash)})
	}, &id, &offset, &hash)
}
