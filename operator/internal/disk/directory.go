package disk

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// formatDir holds all that this version of the layout writes. Other versions' directories are left alone.
	formatDir = "format-1"
	// An object's directory is the last digit of its name.
	shards = "0123456789abcdef"

	plainSuffix   = ".object"
	sealedSuffix  = ".sealed"
	partialSuffix = ".partial"
	// labelPrefix begins the name of an empty file. The rest is random, and tells this directory from all others.
	labelPrefix = "label-"

	// A file costs whole blocks, and a directory entry that may sit in a half-empty block.
	blockSize       = 4096
	entryCost       = 128
	directoriesCost = int64(len(shards)+2) * blockSize
)

var (
	errLocked  = errors.New("another process is using the directory")
	validLabel = regexp.MustCompile(`^[a-z0-9]{26}$`)
)

// name identifies an object's file. It is a digest of its repository, and then one of its path.
type name [16]byte

const repositoryBytes = 4

func (t *Tier) nameOf(repository, uri string) (n name) {
	copy(n[:repositoryBytes], t.codec.digest("repository "+repository))
	copy(n[repositoryBytes:], t.codec.digest("name "+uri))
	return n
}

func (n name) sameRepository(other name) bool {
	return [repositoryBytes]byte(n[:]) == [repositoryBytes]byte(other[:])
}

type directory struct {
	root string
	// suffix is that of the files that this tier can read.
	suffix string
	lock   *os.File
}

func (d *directory) path(n name) string { return d.pathWith(n, d.suffix) }

func (d *directory) pathWith(n name, suffix string) string {
	digits := hex.EncodeToString(n[:])
	return d.root + "/" + digits[len(digits)-1:] + "/" + digits + suffix
}

// claim makes the directories, and takes them for this process alone.
func (d *directory) claim() error {
	for _, shard := range shards {
		if err := os.MkdirAll(filepath.Join(d.root, string(shard)), 0o770); err != nil {
			return err
		}
	}
	return d.acquireLock(os.O_RDWR | os.O_CREATE)
}

func (d *directory) acquireLock(openFlags int) error {
	lock, err := os.OpenFile(filepath.Join(d.root, "lock"), openFlags, 0o660)
	if err != nil {
		return err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		lock.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			err = errLocked
		}
		return fmt.Errorf("%s: %w", d.root, err)
	}
	d.lock = lock
	return nil
}

// label returns the label of a directory that is claimed, and makes one if there is none.
func (d *directory) label() (string, error) {
	files, err := os.ReadDir(d.root)
	if err != nil {
		return "", err
	}
	for _, file := range files {
		if label, found := strings.CutPrefix(file.Name(), labelPrefix); found && validLabel.MatchString(label) {
			return label, nil
		}
	}
	label := strings.ToLower(rand.Text())
	return label, os.WriteFile(filepath.Join(d.root, labelPrefix+label), nil, 0o660)
}

func (d *directory) release() {
	if d.lock != nil {
		d.lock.Close()
		d.lock = nil
	}
}

// each visits the files that a tier wrote, and no others.
func (d *directory) each(ctx context.Context, visit func(n name, suffix string) error) error {
	for _, shard := range shards {
		if err := d.eachIn(ctx, string(shard), visit); err != nil {
			return err
		}
	}
	return nil
}

func (d *directory) eachIn(ctx context.Context, shard string, visit func(n name, suffix string) error) error {
	dir, err := os.Open(filepath.Join(d.root, shard))
	if err != nil {
		return err
	}
	defer dir.Close()
	for ctx.Err() == nil {
		files, err := dir.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, file := range files {
			if n, suffix, ours := parseFileName(file.Name(), shard); ours && file.Type().IsRegular() {
				if err := visit(n, suffix); err != nil {
					return err
				}
			}
		}
	}
	return ctx.Err()
}

func parseFileName(file, shard string) (n name, suffix string, ours bool) {
	suffix = filepath.Ext(file)
	digits := strings.TrimSuffix(file, suffix)
	if len(digits) != 2*len(n) || !strings.HasSuffix(digits, shard) || strings.ContainsAny(digits, "ABCDEF") {
		return n, "", false
	}
	_, err := hex.Decode(n[:], []byte(digits))
	return n, suffix, err == nil && (suffix == plainSuffix || suffix == sealedSuffix || suffix == partialSuffix)
}

func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func blocksOf(fileSize int64) uint32 { return uint32((fileSize + blockSize - 1) / blockSize) }
func costOf(blocks uint32) int64     { return int64(blocks)*blockSize + entryCost }
