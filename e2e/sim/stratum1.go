package sim

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/testdata"
)

// The real repository, which every Stratum1 holds at first.
const (
	Repository    = "test.example.org"
	Root          = "/cvmfs/" + Repository
	ManifestPath  = Root + "/.cvmfspublished"
	WhitelistPath = Root + "/.cvmfswhitelist"
)

var repositoryFiles = sync.OnceValue(func() map[string][]byte {
	files := map[string][]byte{}
	_ = fs.WalkDir(testdata.Files(), Root[1:], func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files["/"+name] = testdata.Read(name)
		}
		return err
	})
	return files
})

// Objects lists the paths of the real repository's hash-named objects, sorted.
func Objects() []string {
	paths := slices.Sorted(maps.Keys(repositoryFiles()))
	return slices.DeleteFunc(paths, func(path string) bool { return !objectName.MatchString(path) })
}

// NewerObjects lists those of Objects that an origin lacks after Lag.
func NewerObjects() []string {
	paths := strings.Fields(string(testdata.Read("cvmfs/objects-only-in-new.txt")))
	for i, path := range paths {
		paths[i] = Root + "/" + path
	}
	return paths
}

// File returns a file of the real repository by its path, such as ManifestPath.
func File(path string) []byte { return testdata.Read(path[1:]) }

// Manifest makes an intact manifest for any repository and revision. Its signature is not valid.
func Manifest(repository string, revision uint64) []byte {
	lines := fmt.Sprintf("C%040x\nD240\nS%d\nN%s\nT%d\n", revision, revision, repository, 1_700_000_000+revision)
	sum, _, _ := SHA1.digest(strings.NewReader(lines))
	return []byte(lines + "--\n" + sum + "\n" + strings.Repeat("\xa5", 256))
}

// Stratum1 is a CVMFS server. Like a real one it honours Range and sends no validators.
type Stratum1 struct {
	Origin

	filesMu sync.RWMutex
	files   map[string]content
	maxAge  int
}

type content struct {
	io.ReaderAt
	size int64
}

// NewStratum1 returns a server of the real repository.
func NewStratum1() *Stratum1 {
	s := &Stratum1{files: map[string]content{}, maxAge: 61}
	for path, body := range repositoryFiles() {
		s.Put(path, body)
	}
	s.Put("/cvmfs/info/v1/repositories.json", []byte(`{"schema":1,"replicas":[{"name":"`+Repository+`"}]}`))
	return s
}

// Add serves generated objects too.
func (s *Stratum1) Add(objects ...Object) {
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	for _, object := range objects {
		s.files[object.Path] = content{stream(object.seed), object.Size}
	}
}

// Put serves these bytes at a path.
func (s *Stratum1) Put(path string, body []byte) {
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	s.files[path] = content{bytes.NewReader(body), int64(len(body))}
}

// Remove drops every file whose path starts with prefix.
func (s *Stratum1) Remove(prefix string) {
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	maps.DeleteFunc(s.files, func(path string, _ content) bool { return strings.HasPrefix(path, prefix) })
}

// Lag takes the real repository back from revision 3 to revision 2.
func (s *Stratum1) Lag() {
	s.Put(ManifestPath, testdata.Read("cvmfs/manifest.old"))
	for _, path := range NewerObjects() {
		s.Remove(path)
	}
}

// SetMaxAge sets the lifetime of the mutable files, which is 61 s at first.
func (s *Stratum1) SetMaxAge(seconds int) {
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	s.maxAge = seconds
}

func (s *Stratum1) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.serve(w, r, s.answer) }

func (s *Stratum1) answer(w http.ResponseWriter, r *http.Request) {
	if _, hosts, ok := strings.Cut(r.URL.Path, "/api/v1.0/geo/"); ok {
		answerGeo(w, hosts)
		return
	}
	s.filesMu.RLock()
	file, found := s.files[r.URL.Path]
	maxAge := s.maxAge
	s.filesMu.RUnlock()
	if !found {
		http.NotFound(w, r)
		return
	}
	if strings.Contains(r.URL.Path, "/data/") {
		maxAge = 259200
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Cache-Control", "max-age="+strconv.Itoa(maxAge))
	if r.Method == http.MethodGet {
		s.sent(file.size)
	}
	http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(file, 0, file.size))
}

// answerGeo ranks the hosts last to first.
func answerGeo(w http.ResponseWriter, hosts string) {
	var order []string
	for n := strings.Count(hosts, ",") + 1; n > 0; n-- {
		order = append(order, strconv.Itoa(n))
	}
	w.Header().Set("Cache-Control", "max-age=3600")
	_, _ = fmt.Fprintln(w, strings.Join(order, ","))
}
