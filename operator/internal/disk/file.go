package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
)

// object is something that the tier may hold.
type object struct {
	uri  string
	hash cvmfs.Hash
	name name
}

// objectFile is an object's file, open for reading.
type objectFile struct {
	object
	file   *os.File
	codec  codec
	length int64
}

// readHeader holds the header to the object and to the file's size, so that another's file or a torn
// one is known before any of it is sent.
func (f *objectFile) readHeader() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	var header [headerSize]byte
	if _, err := f.file.ReadAt(header[:], 0); err != nil {
		return err
	}
	f.length = int64(binary.BigEndian.Uint64(header[:]))
	if !bytes.Equal(header[:], headerOf(f.codec, f.uri, f.length)) {
		return errors.New("its header is not this object's")
	}
	if f.length <= 0 || f.length > info.Size() || fileSize(f.codec, f.length) != info.Size() {
		return fmt.Errorf("%d bytes cannot hold an object of %d", info.Size(), f.length)
	}
	return nil
}

func (f *objectFile) whole() span { return span{0, f.length} }

// read hands on a part of the object, segment by segment, each after its check.
func (f *objectFile) read(part span, deliver func([]byte)) error {
	first := part.from / segmentSize
	offset := fileSize(f.codec, first*segmentSize)
	read, err := f.codec.reader(f.uri, io.NewSectionReader(f.file, offset, fileSize(f.codec, f.length)-offset), first)
	if err != nil {
		return err
	}
	buffer := segments.Get().(*segment)
	defer segments.Put(buffer)
	for at := first * segmentSize; at < part.to; at += segmentSize {
		size := min(segmentSize, f.length-at)
		if err := read(buffer, int(size), at+size == f.length); err != nil {
			return err
		}
		deliver(relay.Within(part.from, part.to, buffer[:size], at))
	}
	return nil
}
