package disk

import (
	"bytes"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/minio/sio"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// A file is a header, and then the object's segments, each with a check that also covers the
// object's path and the segment's place.
const (
	headerSize  = 24
	segmentSize = 64 << 10 // as sio's
	minKeySize  = 32
)

// segment has room for a checksum after its bytes.
type segment [segmentSize + crc32.Size]byte

var segments = sync.Pool{New: func() any { return new(segment) }}

// codec is how segments are kept.
type codec interface {
	suffix() string
	// overhead is what a file holds for each segment besides its bytes.
	overhead() int64
	// digest is 32 bytes that stand for a text.
	digest(text string) []byte
	// writer takes one segment in each Write, and may append to it.
	writer(uri string, file io.Writer) (io.WriteCloser, error)
	// reader reads from a file that is at the start of the segment first.
	reader(uri string, file io.Reader, first int64) (segmentReader, error)
}

// segmentReader puts the next segment, whose size is known, at the start of buffer.
type segmentReader func(buffer *segment, size int, last bool) error

// headerOf is an object's length, and a digest of that and its path. The segments' checks alone
// would let one in 2³² of other objects' plain files pass, and a file that was cut between two segments.
func headerOf(c codec, uri string, length int64) []byte {
	digest := c.digest("header " + strconv.FormatInt(length, 10) + " " + uri)
	return append(binary.BigEndian.AppendUint64(nil, uint64(length)), digest...)[:headerSize]
}

func fileSize(c codec, length int64) int64 {
	return headerSize + length + (length+segmentSize-1)/segmentSize*c.overhead()
}

func newCodec(key *v1alpha1.SecretKeyReference, secretsDir string) (codec, error) {
	const field = "spec.storage.disk.encryption.keySecretRef"
	if key == nil {
		return plain{}, nil
	}
	if secretsDir == "" {
		return nil, errors.New(field + ": needs --secrets-dir")
	}
	secret, err := os.ReadFile(filepath.Join(secretsDir, string(key.Name), key.Key))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	if len(secret) < minKeySize {
		return nil, fmt.Errorf("%s: the key has %d bytes, and needs %d or more", field, len(secret), minKeySize)
	}
	// A key in text stays the same key whichever line end it is saved with.
	master, err := hkdf.Extract(sha256.New, bytes.TrimRight(secret, "\r\n"), []byte("cacheproxy disk tier"))
	return sealed{master}, err
}

// plain follows each segment with its CRC-32C.
type plain struct{}

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errChecksum = errors.New("wrong checksum")
)

func (plain) suffix() string  { return plainSuffix }
func (plain) overhead() int64 { return crc32.Size }

func (plain) digest(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

// checksums gives each segment of an object its own starting value.
type checksums uint32

func checksumsOf(uri string, first int64) checksums {
	return checksums(crc32.Checksum([]byte(uri), castagnoli) + uint32(first))
}

func (c *checksums) next(data []byte) uint32 {
	*c++
	return crc32.Update(uint32(*c), castagnoli, data)
}

type plainWriter struct {
	file io.Writer
	sums checksums
}

func (plain) writer(uri string, file io.Writer) (io.WriteCloser, error) {
	return &plainWriter{file, checksumsOf(uri, 0)}, nil
}

func (w *plainWriter) Write(data []byte) (int, error) {
	_, err := w.file.Write(binary.BigEndian.AppendUint32(data, w.sums.next(data)))
	return len(data), err
}

func (*plainWriter) Close() error { return nil }

func (plain) reader(uri string, file io.Reader, first int64) (segmentReader, error) {
	sums := checksumsOf(uri, first)
	return func(buffer *segment, size int, _ bool) error {
		if _, err := io.ReadFull(file, buffer[:size+crc32.Size]); err != nil {
			return err
		}
		if sums.next(buffer[:size]) != binary.BigEndian.Uint32(buffer[size:]) {
			return errChecksum
		}
		return nil
	}, nil
}

// sealed encrypts in sio's format, DARE 2.0, under a key for each object.
type sealed struct{ master []byte }

func (sealed) suffix() string  { return sealedSuffix }
func (sealed) overhead() int64 { return 32 }

func (s sealed) digest(text string) []byte {
	derived, _ := hkdf.Expand(sha256.New, s.master, text, sha256.Size) // It fails only on far longer outputs.
	return derived
}

func (s sealed) config(uri string, first int64) sio.Config {
	return sio.Config{MinVersion: sio.Version20, MaxVersion: sio.Version20, Key: s.digest("key " + uri), SequenceNumber: uint32(first)}
}

func (s sealed) writer(uri string, file io.Writer) (io.WriteCloser, error) {
	return sio.EncryptWriter(struct{ io.Writer }{file}, s.config(uri, 0)) // It would close a file.
}

func (s sealed) reader(uri string, file io.Reader, first int64) (segmentReader, error) {
	decrypted, err := sio.DecryptReader(file, s.config(uri, first))
	return func(buffer *segment, size int, last bool) error {
		// With room for a whole segment, sio decrypts straight into it.
		n, err := decrypted.Read(buffer[:segmentSize])
		if last && err == nil {
			_, err = decrypted.Read(buffer[segmentSize:])
		}
		// Only the segment that was sealed as the last ends the stream.
		switch ended := errors.Is(err, io.EOF); {
		case err != nil && !ended:
			return err
		case n != size || ended != last:
			return io.ErrUnexpectedEOF
		}
		return nil
	}, err
}
