package sim

import (
	"crypto/sha1"
	"crypto/sha3"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/crypto/ripemd160" //nolint:staticcheck // CVMFS names objects by it.
)

// Algorithm is a hash algorithm, as the suffix that it gives an object's name.
type Algorithm string

// The algorithms.
const (
	SHA1     Algorithm = ""
	RMD160   Algorithm = "-rmd160"
	SHAKE128 Algorithm = "-shake128"
)

// digest hashes all of r.
func (a Algorithm) digest(r io.Reader) (sum string, size int64, err error) {
	if a == SHAKE128 {
		shake, raw := sha3.NewSHAKE128(), make([]byte, 20)
		size, err = io.Copy(shake, r)
		_, _ = shake.Read(raw)
		return hex.EncodeToString(raw), size, err
	}
	hash := sha1.New()
	if a == RMD160 {
		hash = ripemd160.New()
	}
	size, err = io.Copy(hash, r)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}

var objectName = regexp.MustCompile(`(?:/data/([0-9a-f]{2})/|/\.cvmfsalt-)([0-9a-f]{38,40})(-rmd160|-shake128)?[A-Z]?$`)

// Verify reads a body to its end, as a CVMFS client would, and fails unless it has the hash that
// ends its path or URL.
func Verify(path string, body io.Reader) (size int64, err error) {
	name := objectName.FindStringSubmatch(path)
	if name == nil {
		return 0, fmt.Errorf("%s is not named by a hash", path)
	}
	sum, size, err := Algorithm(name[3]).digest(body)
	if err != nil {
		return size, fmt.Errorf("%s: after %d bytes: %w", path, size, err)
	}
	if sum != name[1]+name[2] {
		return size, fmt.Errorf("%s: its %d bytes have the hash %s", path, size, sum)
	}
	return size, nil
}

// Object is a generated CVMFS object. Its bytes are computed as they are read, so one of any size
// takes no memory.
type Object struct {
	// Path is /cvmfs/<repository>/data/<hash>.
	Path string
	Size int64
	seed uint64
}

// NewObject makes an object in Repository. Different seeds give different objects of 8 bytes or more.
func NewObject(seed uint64, size int64, algorithm Algorithm) Object {
	object := Object{Size: size, seed: seed}
	sum, _, _ := algorithm.digest(object.Reader())
	object.Path = Root + "/data/" + sum[:2] + "/" + sum[2:] + string(algorithm)
	return object
}

// In is the same object in another repository.
func (o Object) In(repository string) Object {
	o.Path = "/cvmfs/" + repository + o.Path[strings.LastIndex(o.Path, "/data/"):]
	return o
}

// Reader reads the object's bytes.
func (o Object) Reader() *io.SectionReader { return io.NewSectionReader(stream(o.seed), 0, o.Size) }

// noise has a prime length, so that no two blocks of a usual size are alike.
var noise = sync.OnceValue(func() []byte {
	block := make([]byte, 1_000_003)
	_, _ = rand.NewChaCha8([32]byte{}).Read(block)
	return block
})

// stream is an endless run of bytes: its own number, then noise.
type stream uint64

func (s stream) ReadAt(p []byte, offset int64) (int, error) {
	block := noise()
	size := uint64(len(block))
	for n := 0; n < len(p); {
		n += copy(p[n:], block[(uint64(s)%size*7919+uint64(offset)+uint64(n))%size:])
	}
	if offset < 8 {
		copy(p, binary.LittleEndian.AppendUint64(nil, uint64(s))[offset:])
	}
	return len(p), nil
}
