package cvmfs

import (
	"crypto/sha1"
	"crypto/sha3"
	"encoding/hex"
	"io"
	"slices"

	"golang.org/x/crypto/ripemd160" //nolint:staticcheck // The protocol names objects by it.
)

// Digest is as long under every algorithm.
type Digest [20]byte

// Algorithm is a hash algorithm, by the number that catalogs give it.
type Algorithm uint8

const (
	sha1Algorithm Algorithm = iota
	rmd160Algorithm
	shake128Algorithm
)

// suffixes follow the digest in a name.
var suffixes = [...]string{sha1Algorithm: "", rmd160Algorithm: "-rmd160", shake128Algorithm: "-shake128"}

// Known reports whether objects can be named by the algorithm.
func (a Algorithm) Known() bool { return int(a) < len(suffixes) }

// Hash is a digest and its algorithm. It can be a map's key.
type Hash struct {
	Algorithm Algorithm
	Digest    Digest
}

// parseHash reads 40 hex digits and an optional algorithm.
func parseHash(text string) (hash Hash, ok bool) {
	const digits = 2 * len(hash.Digest)
	if len(text) < digits {
		return hash, false
	}
	algorithm := slices.Index(suffixes[:], text[digits:])
	hash.Algorithm = Algorithm(algorithm)
	_, err := hex.Decode(hash.Digest[:], []byte(text[:digits]))
	return hash, algorithm >= 0 && err == nil
}

func (h Hash) String() string { return hex.EncodeToString(h.Digest[:]) + suffixes[h.Algorithm] }

// FormatFile returns the path of this hash's object inside a repository, without a type suffix such as P.
func (h Hash) FormatFile() string {
	name := h.String()
	return "/data/" + name[:2] + "/" + name[2:]
}

// Check compares the bytes written to it with a hash. Writes do not fail.
type Check struct {
	io.Writer
	sum  func([]byte) []byte
	want Digest
}

// NewCheck starts a check against h.
func (h Hash) NewCheck() *Check {
	switch h.Algorithm {
	case shake128Algorithm:
		shake := sha3.NewSHAKE128()
		return &Check{shake, func([]byte) []byte {
			digest := make([]byte, len(Digest{}))
			_, _ = shake.Read(digest)
			return digest
		}, h.Digest}
	case rmd160Algorithm:
		hash := ripemd160.New()
		return &Check{hash, hash.Sum, h.Digest}
	default:
		hash := sha1.New()
		return &Check{hash, hash.Sum, h.Digest}
	}
}

// Matches ends the check. It may be called only once.
func (c *Check) Matches() bool { return Digest(c.sum(nil)) == c.want }
