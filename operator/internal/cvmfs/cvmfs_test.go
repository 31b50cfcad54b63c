package cvmfs_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/sim"
	"cacheproxy.dev/cacheproxy/e2e/testdata"
	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
)

const digits = "0123456789abcdef0123456789abcdef012345"

var kinds = map[string]cvmfs.Kind{
	"/cvmfs/a.org/data/ab/" + digits:                    cvmfs.Object,
	"/cvmfs/a.org/data/ab/" + digits + "-rmd160C":       cvmfs.Object,
	"/cvmfs/a.org/.cvmfsalt-ab" + digits + "-shake128X": cvmfs.Object,
	"/cvmfs/a.org/.cvmfspublished":                      cvmfs.Manifest,
	"/cvmfs/a.org/.cvmfswhitelist":                      cvmfs.Whitelist,
	"/cvmfs/a.org/.cvmfswhitelist.pkcs7":                cvmfs.Metadata,
	"/cvmfs/a.org/.cvmfs_last_snapshot":                 cvmfs.ServerFile,
	"/cvmfs/a.org/api/v1.0/geo/@proxy@/a,+PXYSEP+,b":    cvmfs.Metadata,
	"/cvmfs/info/v1/meta.json":                          cvmfs.ServerFile,
	"/cvmfs/a.org/data/ab/" + digits + "Z":              cvmfs.External,
	"/cvmfs/a.org/data/AB/" + digits:                    cvmfs.External,
	"/cvmfs/a.org/run%201/..a":                          cvmfs.External,
}

func TestPathsHaveTheirKind(t *testing.T) {
	for uri, kind := range kinds {
		if got, ok := cvmfs.ParsePath(uri); !ok || got.Kind != kind || !strings.HasPrefix(uri, "/cvmfs/"+got.Repository+"/") {
			t.Errorf("%s: %+v, %v, want kind %d", uri, got, ok, kind)
		}
	}
}

func TestRepositoryIsTheLastSegmentOfAnyBasePath(t *testing.T) {
	for root, repository := range map[string]string{"/opt/atlas": "atlas", "/cvmfs-a.org/a.org": "a.org", "/cvmfs/bucket/a.org": "a.org", "/v1/AUTH_x/b/a.org": "a.org", "": ""} {
		for file, kind := range map[string]cvmfs.Kind{
			"/data/ab/" + digits + "C": cvmfs.Object, cvmfs.ManifestFile: cvmfs.Manifest, "/api/v1.0/geo/x/a,b": cvmfs.Metadata, "/.cvmfs_status.json": cvmfs.ServerFile,
		} {
			got, ok := cvmfs.ParsePath(root + file)
			if !ok || got.Root != root || got.Repository != repository || got.File != file || got.Kind != kind {
				t.Errorf("%s: %+v, %v", root+file, got, ok)
			}
		}
	}
	if got, _ := cvmfs.ParsePath("/opt/info/v1/repositories.json"); got.Repository != cvmfs.Info || got.Kind != cvmfs.ServerFile {
		t.Errorf("a server's info under a base path: %+v", got)
	}
	if got, ok := cvmfs.ParsePath("/opt/atlas/index.html"); ok {
		t.Errorf("a file under a base path is accepted as external data: %+v", got)
	}
}

func TestManifestSignatureIsVerifiedUnderItsCertificate(t *testing.T) {
	manifest := sim.File(sim.ManifestPath)
	for _, isCorrupt := range []bool{false, true} {
		if isCorrupt {
			manifest[len(manifest)-1] ^= 1
		}
		signed, err := cvmfs.ParseSigned(cvmfs.Manifest, manifest)
		if err != nil {
			t.Fatal(err)
		}
		if err := signed.VerifySignature(bytes.NewReader(sim.File(sim.Root + signed.CertificateFile))); (err != nil) != isCorrupt {
			t.Errorf("isCorrupt %v: error %v", isCorrupt, err)
		}
		if signed.Timestamp != 1798888144 || !slices.Contains(sim.Objects(), sim.Root+signed.CatalogFile) {
			t.Errorf("parsed as %+v", signed)
		}
	}
}

// checkPath holds an accepted path to its repository, however a server decodes it.
func checkPath(t *testing.T, uri string) bool {
	t.Helper()
	parsed, ok := cvmfs.ParsePath(uri)
	if !ok {
		return false
	}
	target, err := url.ParseRequestURI(uri)
	if err != nil || target.RequestURI() != uri || target.RawQuery != "" {
		t.Fatalf("%q would not reach the origin as it is: %v", uri, err)
	}
	if path.Clean(target.Path) != target.Path || !strings.HasPrefix(target.Path, parsed.Root+"/") || parsed.Root+parsed.File != uri ||
		strings.ContainsAny(target.Path, "\\\x00\r\n") || strings.Contains(uri, ";") {
		t.Fatalf("%q is accepted, and decodes to %q", uri, target.Path)
	}
	return true
}

func TestNoAcceptedPathLeavesItsRepository(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields(`/ / / . .. %2e %2E %2f %5c %00 %0a %20 %25 % \ ; ? # a a b.org api data .cvmfs info é`)
	accepted := 0
	for range 20_000 {
		uri := []string{[]string{"/cvmfs/", "/cvmfs/a.org/", "/cvmfs/a.org/api/", "/cvmfs/info/"}[random.IntN(4)]}
		for range random.IntN(6) {
			uri = append(uri, pieces[random.IntN(len(pieces))])
		}
		if checkPath(t, strings.Join(uri, "")) {
			accepted++
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d paths were accepted", accepted)
	}
}

func FuzzPath(f *testing.F) {
	for uri := range kinds {
		f.Add(uri)
	}
	f.Fuzz(func(t *testing.T, uri string) { checkPath(t, uri) })
}

func matches(uri string, body []byte) bool {
	parsed, _ := cvmfs.ParsePath(uri)
	check := parsed.Hash.NewCheck()
	_, _ = io.CopyBuffer(check, struct{ io.Reader }{bytes.NewReader(body)}, make([]byte, 1000))
	return check.Matches()
}

func TestTheRealObjectsMatchTheirNamesUntilABitFlips(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, uri := range sim.Objects() {
		body := sim.File(uri)
		if !matches(uri, body) {
			t.Errorf("%s does not match", uri)
		}
		if parsed, _ := cvmfs.ParsePath(uri); sim.Root+parsed.Hash.FormatFile() != strings.TrimRight(uri, "CHLPTXM") {
			t.Errorf("%s comes back as %s", uri, sim.Root+parsed.Hash.FormatFile())
		}
		body[random.IntN(len(body))] ^= 1 << random.IntN(8)
		if matches(uri, body) {
			t.Errorf("%s matches with a bit flipped", uri)
		}
	}
}

var signedFiles = []struct {
	kind     cvmfs.Kind
	file     []byte
	revision uint64
}{
	{cvmfs.Manifest, sim.File(sim.ManifestPath), 3},
	{cvmfs.Manifest, testdata.Read("cvmfs/manifest.old"), 2},
	{cvmfs.Manifest, sim.Manifest(sim.Repository, 1<<40), 1 << 40},
	{cvmfs.Whitelist, sim.File(sim.WhitelistPath), 20270102110857},
}

func TestASignedFileIsReadAsItWasMadeOrNotAtAll(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, signed := range signedFiles {
		if got, err := cvmfs.ParseSigned(signed.kind, signed.file); err != nil || got.Repository != sim.Repository || got.Revision != signed.revision {
			t.Fatalf("%+v, %v, expected revision %d", got, err, signed.revision)
		}
		lines := bytes.Index(signed.file, []byte("\n--\n"))
		for range 500 {
			damaged := bytes.Clone(signed.file)
			damaged[random.IntN(lines)] ^= byte(1 + random.IntN(255))
			for _, file := range [][]byte{damaged, signed.file[:random.IntN(lines+45)]} {
				if got, err := cvmfs.ParseSigned(signed.kind, file); err == nil {
					t.Fatalf("%q is read as %+v", file, got)
				}
			}
		}
		if _, err := cvmfs.ParseSigned(signed.kind, append(bytes.Clone(signed.file), make([]byte, cvmfs.MaxSignedSize)...)); err == nil {
			t.Error("a file past the limit is read")
		}
	}
}

func FuzzSigned(f *testing.F) {
	for _, signed := range signedFiles {
		f.Add(signed.file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		for _, kind := range []cvmfs.Kind{cvmfs.Manifest, cvmfs.Whitelist} {
			if _, err := cvmfs.ParseSigned(kind, file); err != nil {
				continue
			}
			lines, seal, _ := strings.Cut(string(file), "\n--\n")
			hash, _, _ := strings.Cut(seal, "\n")
			if _, err := sim.Verify("/.cvmfsalt-"+strings.ToLower(hash), strings.NewReader(lines+"\n")); err != nil {
				t.Fatalf("%q is accepted: %v", file, err)
			}
		}
	})
}
