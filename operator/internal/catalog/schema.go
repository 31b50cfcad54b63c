package catalog

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// maxSchemaRows is several times the tables and indexes of a real catalog.
const maxSchemaRows = 64

// From https://www.sqlite.org/fileformat.html.
const (
	fileMagic      = "SQLite format 3\x00"
	fileHeaderSize = 100
	interiorPage   = 0x05
	leafPage       = 0x0d
)

var errLargeSchema = fmt.Errorf("its schema has more than %d rows", maxSchemaRows)

// checkSchemaSize counts the rows of the schema's b-tree in the file itself, because SQLite parses
// them all into memory before it answers any query.
func checkSchemaSize(file io.ReaderAt) error {
	var header [fileHeaderSize]byte
	if _, err := file.ReadAt(header[:], 0); err != nil || string(header[:len(fileMagic)]) != fileMagic {
		return errors.New("it is not an SQLite file")
	}
	pageSize := int64(binary.BigEndian.Uint16(header[16:]))
	if pageSize == 1 {
		pageSize = 1 << 16
	}
	// A read past the end gives zeros, and 0 is no type of page.
	number := func(at int64, size int) int64 {
		var bytes [4]byte
		_, _ = file.ReadAt(bytes[4-size:], at)
		return int64(binary.BigEndian.Uint32(bytes[:]))
	}
	left := int64(maxSchemaRows)
	for pages := []int64{1}; len(pages) > 0; pages = pages[1:] {
		page := (pages[0] - 1) * pageSize
		start := max(page, fileHeaderSize)
		cells := number(start+3, 2)
		if left -= max(cells, 1); left < 0 {
			return errLargeSchema
		}
		switch number(start, 1) {
		case leafPage:
		case interiorPage:
			pages = append(pages, number(start+8, 4))
			for cell := range cells {
				pages = append(pages, number(page+number(start+12+2*cell, 2), 4))
			}
		default:
			return errors.New("its schema is damaged")
		}
	}
	return nil
}

// checkTables refuses a view, a virtual table or a computed column, any of which would run the
// catalog's own SQL. Triggers never fire, since nothing is written.
func checkTables(ctx context.Context, conn *sql.Conn) error {
	for _, table := range []string{"catalog", "chunks"} {
		for _, query := range []string{
			`SELECT count(*) = 1 FROM pragma_table_list(?) WHERE type = 'table'`,
			`SELECT count(*) = 0 FROM pragma_table_xinfo(?) WHERE hidden`,
		} {
			var plain bool
			if err := conn.QueryRowContext(ctx, query, table).Scan(&plain); err != nil {
				return err
			}
			if !plain {
				return fmt.Errorf("it has no plain table %q", table)
			}
		}
	}
	return nil
}
