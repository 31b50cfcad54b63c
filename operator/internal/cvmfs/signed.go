package cvmfs

import (
	"compress/zlib"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// MaxSignedSize is the largest manifest or whitelist that is read. Real ones have about 1 KB.
const MaxSignedSize = 64 << 10

// maxCertificateSize limits a decompressed certificate. Real ones have about 1 KB.
const maxCertificateSize = 64 << 10

// Signed is a parsed manifest or whitelist.
type Signed struct {
	Repository string
	// Revision is a manifest's revision, or a whitelist's creation time as the number YYYYMMDDhhmmss.
	Revision uint64
	// Timestamp orders publications, also after the repository was re-created with revision 1.
	Timestamp uint64
	// CatalogFile and CertificateFile are the paths, inside the repository, of a manifest's root
	// catalog and certificate. Each is empty if the manifest has no valid hash for it.
	CatalogFile, CertificateFile string

	signedHash, signature string
}

// ParseSigned parses a Manifest or a Whitelist, and fails unless its lines have the hash that follows them.
func ParseSigned(kind Kind, file []byte) (Signed, error) {
	if len(file) > MaxSignedSize {
		return Signed{}, errors.New("it is larger than 64 KiB")
	}
	lines, seal, _ := strings.Cut(string(file), "\n--\n")
	signedHash, signature, _ := strings.Cut(seal, "\n")
	hash, ok := parseHash(signedHash)
	if !ok || signature == "" {
		return Signed{}, errors.New("it does not end in a hash and a signature")
	}
	check := hash.NewCheck()
	_, _ = check.Write(file[:len(lines)+1])
	if !check.Matches() {
		return Signed{}, errors.New("its lines do not match their hash")
	}

	signed := Signed{Repository: getField(lines, "N"), signedHash: signedHash, signature: signature}
	revision, _, _ := strings.Cut(lines, "\n")
	timestamp := revision
	if kind == Manifest {
		revision, timestamp = getField(lines, "S"), getField(lines, "T")
		signed.CatalogFile, signed.CertificateFile = getObjectFile(lines, "C"), getObjectFile(lines, "X")
	}
	signed.Timestamp, _ = strconv.ParseUint(timestamp, 10, 64)
	var err error
	if signed.Revision, err = strconv.ParseUint(revision, 10, 64); err != nil {
		return Signed{}, errors.New("it has no revision")
	}
	return signed, nil
}

// VerifySignature verifies a manifest's signature under the certificate object that it names. Only
// the client, which has the master keys, can decide whether that certificate is trusted.
func (s Signed) VerifySignature(certificateObject io.Reader) error {
	decompressor, err := zlib.NewReader(certificateObject)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(decompressor, maxCertificateSize))
	if err != nil {
		return err
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return fmt.Errorf("certificate %s is not in PEM format", s.CertificateFile)
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return err
	}
	return certificate.CheckSignature(x509.SHA1WithRSA, []byte(s.signedHash), []byte(s.signature))
}

// getObjectFile returns the path of the object in a manifest's field, whose letter is also its suffix.
func getObjectFile(lines, letter string) string {
	hash, ok := parseHash(getField(lines, letter))
	switch {
	case !ok:
		return ""
	case getField(lines, "A") == "yes":
		// A repository whose data needs credentials also keeps these objects outside /data.
		return "/.cvmfsalt-" + hash.String() + letter
	default:
		return hash.FormatFile() + letter
	}
}

func getField(lines, letter string) string {
	for line := range strings.SplitSeq(lines, "\n") {
		if value, found := strings.CutPrefix(line, letter); found {
			return value
		}
	}
	return ""
}
