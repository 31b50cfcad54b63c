package differential

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// errVerification marks the failures after which the client fetches the manifest from one more host.
var errVerification = errors.New("verification failed")

// runCVMFSJob mounts the repository with an empty local cache, and reads filesPerJob files.
func runCVMFSJob(ctx context.Context, job *job) result {
	manager := newDownloadManager(job)
	defer manager.transport.CloseIdleConnections()
	manifest, serverIndex, err := fetchManifest(ctx, manager)
	if errors.Is(err, errVerification) && len(job.serverURLs) > 1 {
		job.logf("%v", err)
		manager.switchHost()
		manifest, serverIndex, err = fetchManifest(ctx, manager)
	}
	if err != nil {
		return result{err: err}
	}
	catalog, err := downloadCompressed(ctx, manager, sim.FormatObjectPath(manifest.getField('C'), "C"))
	if err != nil {
		return result{err: fmt.Errorf("root catalog: %w", err)}
	}
	lines := strings.Split(string(catalog), "\n")
	for _, path := range lines[1+job.index*filesPerJob:][:filesPerJob] {
		if _, err := manager.download(ctx, path); err != nil {
			return result{err: fmt.Errorf("EIO: %w", err)}
		}
	}
	timestamp, err := strconv.ParseInt(manifest.getField('T'), 10, 64)
	return result{data: dataset{lines[0], timestamp}, serverIndex: serverIndex, err: err}
}

// fetchManifest downloads and verifies the manifest, its certificate and the whitelist, in the real
// client's order. serverIndex is the host that was named for the manifest.
func fetchManifest(ctx context.Context, manager *downloadManager) (manifest signedFile, serverIndex int, err error) {
	body, err := manager.download(ctx, "/.cvmfspublished")
	if err != nil {
		return manifest, 0, err
	}
	manifest, serverIndex = parseSignedFile(body), manager.hostIndex
	if name := manifest.getField('N'); name != manager.scenario.name || len(manifest.getField('X')) < 40 {
		return manifest, 0, fmt.Errorf("%w: the manifest is incomplete, or its repository name %q is incorrect", errVerification, name)
	}
	encoded, err := downloadCompressed(ctx, manager, sim.FormatObjectPath(manifest.getField('X'), "X"))
	if err != nil {
		return manifest, 0, fmt.Errorf("certificate: %w", err)
	}
	// The certificate has matched its hash, so it is one that sim.Publisher has made.
	block, _ := pem.Decode(encoded)
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return manifest, 0, err
	}
	digest := sha1.Sum(manifest.hash)
	if !manifest.isIntact() || rsa.VerifyPKCS1v15(certificate.PublicKey.(*rsa.PublicKey), crypto.SHA1, digest[:], manifest.signature) != nil {
		return manifest, 0, fmt.Errorf("%w: the signature of revision %s is invalid", errVerification, manifest.getField('S'))
	}
	if body, err = manager.download(ctx, "/.cvmfswhitelist"); err != nil {
		return manifest, 0, fmt.Errorf("%w: %w", errVerification, err)
	}
	whitelist := parseSignedFile(body)
	if !whitelist.isIntact() || whitelist.getField('N') != manager.scenario.name ||
		rsa.VerifyPKCS1v15(manager.getMasterKey(), 0, whitelist.hash, whitelist.signature) != nil {
		return manifest, 0, fmt.Errorf("%w: the whitelist does not match the repository or the master key", errVerification)
	}
	if !bytes.Contains(whitelist.text, []byte(sim.FormatFingerprint(block.Bytes))) {
		return manifest, 0, errors.New("the manifest's certificate is not in the whitelist")
	}
	return manifest, serverIndex, nil
}

// getMasterKey returns the key that the client has installed, which changes with changeRecreate.
func (j *job) getMasterKey() *rsa.PublicKey {
	if j.index > 0 && j.scenario.change == changeRecreate {
		return getRecreatedPublisher().GetMasterKey()
	}
	return getOriginalPublisher().GetMasterKey()
}

func downloadCompressed(ctx context.Context, manager *downloadManager, path string) ([]byte, error) {
	body, err := manager.download(ctx, path)
	if err != nil {
		return nil, err
	}
	reader, err := zlib.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// signedFile is a manifest or a whitelist.
type signedFile struct{ text, hash, signature []byte }

func parseSignedFile(body []byte) signedFile {
	text, rest, _ := bytes.Cut(body, []byte("--\n"))
	hash, signature, _ := bytes.Cut(rest, []byte("\n"))
	return signedFile{text, hash, signature}
}

func (f signedFile) isIntact() bool { return fmt.Sprintf("%x", sha1.Sum(f.text)) == string(f.hash) }

func (f signedFile) getField(key rune) string {
	for line := range strings.SplitSeq(string(f.text), "\n") {
		if value, found := strings.CutPrefix(line, string(key)); found {
			return value
		}
	}
	return ""
}
