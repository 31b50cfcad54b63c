package sim

import (
	"bytes"
	"compress/zlib"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Publisher signs manifests and whitelists that the real CVMFS client accepts. A re-created
// repository has a new Publisher. Its methods panic if the standard library cannot sign.
type Publisher struct {
	masterKey, repositoryKey *rsa.PrivateKey
	certificateDER           []byte
	creationTime             time.Time
}

// NewPublisher generates a master key, a repository key and a certificate. Its whitelists are dated
// creationTime, and expire a year later.
func NewPublisher(creationTime time.Time) *Publisher {
	p := &Publisher{creationTime: creationTime.UTC()}
	p.masterKey = requireValue(rsa.GenerateKey(rand.Reader, 2048))
	p.repositoryKey = requireValue(rsa.GenerateKey(rand.Reader, 2048))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "release manager"},
		NotBefore: creationTime, NotAfter: creationTime.AddDate(1, 0, 0),
	}
	p.certificateDER = requireValue(x509.CreateCertificate(rand.Reader, template, template, &p.repositoryKey.PublicKey, p.repositoryKey))
	return p
}

// GetMasterKey returns the public key that verifies the whitelists.
func (p *Publisher) GetMasterKey() *rsa.PublicKey { return &p.masterKey.PublicKey }

// EncodeMasterKey returns that key as the content of the client's CVMFS_PUBLIC_KEY file.
func (p *Publisher) EncodeMasterKey() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: requireValue(x509.MarshalPKIXPublicKey(p.GetMasterKey()))})
}

// Revision is one signed revision of a repository.
type Revision struct {
	Repository          string
	Number              uint64
	Timestamp           time.Time
	Manifest, Whitelist []byte
	// CatalogPath is the root catalog's path below the repository, such as /data/12/34...C.
	CatalogPath string
	// Objects holds the certificate and the root catalog, by their paths below the repository.
	Objects map[string][]byte
}

// Publish signs a revision. catalog is the root catalog as it is transferred, which is compressed.
func (p *Publisher) Publish(repository string, number uint64, timestamp time.Time, catalog []byte) Revision {
	certificate := Compress(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.certificateDER}))
	catalogHash, certificateHash := computeSHA1(catalog), computeSHA1(certificate)
	// R is the MD5 of the root's path, which is empty.
	manifestText := fmt.Sprintf("C%s\nB%d\nRd41d8cd98f00b204e9800998ecf8427e\nD240\nS%d\nN%s\nX%s\nT%d\n",
		catalogHash, len(catalog), number, repository, certificateHash, timestamp.Unix())
	const timeLayout = "20060102150405"
	whitelistText := fmt.Sprintf("%s\nE%s\nN%s\n%s\n",
		p.creationTime.Format(timeLayout), p.creationTime.AddDate(1, 0, 0).Format(timeLayout), repository, FormatFingerprint(p.certificateDER))
	catalogPath := FormatObjectPath(catalogHash, "C")
	return Revision{
		Repository: repository, Number: number, Timestamp: timestamp, CatalogPath: catalogPath,
		Objects: map[string][]byte{catalogPath: catalog, FormatObjectPath(certificateHash, "X"): certificate},
		Manifest: appendSignature(manifestText, func(hash []byte) ([]byte, error) {
			digest := sha1.Sum(hash)
			return rsa.SignPKCS1v15(nil, p.repositoryKey, crypto.SHA1, digest[:])
		}),
		Whitelist: appendSignature(whitelistText, func(hash []byte) ([]byte, error) {
			return rsa.SignPKCS1v15(nil, p.masterKey, 0, hash)
		}),
	}
}

// OmitCatalog returns the revision without its root catalog, as an incomplete snapshot leaves it.
func (r Revision) OmitCatalog() Revision {
	r.Objects = maps.Clone(r.Objects)
	delete(r.Objects, r.CatalogPath)
	return r
}

// CorruptSignature returns the revision with one bit of the manifest's signature inverted. The
// manifest's text still matches its hash.
func (r Revision) CorruptSignature() Revision {
	r.Manifest = slices.Clone(r.Manifest)
	r.Manifest[len(r.Manifest)-1] ^= 1
	return r
}

// PutRevision serves a revision under /cvmfs. Objects of earlier revisions remain.
func (s *Stratum1) PutRevision(revision Revision) {
	root := "/cvmfs/" + revision.Repository
	for path, body := range revision.Objects {
		s.Put(root+path, body)
	}
	s.Put(root+"/.cvmfswhitelist", revision.Whitelist)
	s.Put(root+"/.cvmfspublished", revision.Manifest)
}

// ReadRootCatalog returns the real repository's root catalog, for a revision that the real client mounts.
func ReadRootCatalog() []byte {
	hash := regexp.MustCompile(`(?m)^C(.*)$`).FindSubmatch(File(ManifestPath))[1]
	return File(Root + FormatObjectPath(string(hash), "C"))
}

// FormatObjectPath returns the path below a repository of the object with that hash and type suffix.
func FormatObjectPath(hash, suffix string) string {
	return "/data/" + hash[:2] + "/" + hash[2:] + suffix
}

// FormatFingerprint returns a certificate's line in a whitelist.
func FormatFingerprint(certificateDER []byte) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha1.Sum(certificateDER)), " ", ":")
}

// Compress returns content in the zlib format of CVMFS objects.
func Compress(content []byte) []byte {
	var compressed bytes.Buffer
	writer := zlib.NewWriter(&compressed)
	_, _ = writer.Write(content)
	_ = writer.Close()
	return compressed.Bytes()
}

// appendSignature appends a separator, the hexadecimal hash of text, and the signature of that hash.
func appendSignature(text string, sign func(hash []byte) ([]byte, error)) []byte {
	hash := computeSHA1([]byte(text))
	return append([]byte(text+"--\n"+hash+"\n"), requireValue(sign([]byte(hash)))...)
}

func computeSHA1(content []byte) string { return fmt.Sprintf("%x", sha1.Sum(content)) }

func requireValue[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}
