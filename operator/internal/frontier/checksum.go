package frontier

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"hash"
)

// checksum is the MD5 of a payload's data, which is written to it in base64. Like the client, it
// passes over whatever is not of that alphabet.
type checksum struct {
	md5 hash.Hash
	// pending waits to be decoded. Its size is a multiple of four, so that no group is split.
	pending [2048]byte
	size    int
	decoded [2048 / 4 * 3]byte
}

var inAlphabet = func() (table [256]bool) {
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/" {
		table[c] = true
	}
	return table
}()

func newChecksum() *checksum { return &checksum{md5: md5.New()} }

func (c *checksum) write(text []byte) {
	size := c.size
	for _, character := range text {
		if !inAlphabet[character] {
			continue
		}
		c.pending[size] = character
		if size++; size == len(c.pending) {
			c.digest(size)
			size = 0
		}
	}
	c.size = size
}

func (c *checksum) digest(size int) {
	// One character too few for a byte is dropped, as the client drops it.
	n, _ := base64.RawStdEncoding.Decode(c.decoded[:], c.pending[:size])
	c.md5.Write(c.decoded[:n])
}

// sum ends the data, and returns its MD5 as the servlet spells it.
func (c *checksum) sum() string {
	c.digest(c.size)
	c.size = 0
	return hex.EncodeToString(c.md5.Sum(nil))
}
