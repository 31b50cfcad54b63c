package disk

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// rig is a running tier over an origin that has every object which pathOf has named.
type rig struct {
	*Tier
	t       testing.TB
	fetched atomic.Int64
	label   atomic.Value
	// fault, if set, answers in the origin's place.
	fault http.HandlerFunc
	stop  func()
}

// bodies holds the objects by their paths.
var bodies sync.Map

func pathOf(repository string, size int) string {
	body := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, repository, size))).Read(body)
	sum := sha1.Sum(body)
	path := fmt.Sprintf("/cvmfs/%s/data/%x/%x", repository, sum[:1], sum[1:])
	bodies.Store(path, body)
	return path
}

func bodyOf(path string) []byte {
	body, _ := bodies.Load(path)
	return body.([]byte)
}

func serving(body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	}
}

func serveObject(w http.ResponseWriter, r *http.Request) { serving(bodyOf(r.URL.Path))(w, r) }

func open(t testing.TB, dir string, size int64, key string) *rig {
	t.Helper()
	p, secrets := &plan.Plan{Disk: &plan.Disk{Size: size}, Sizing: plan.Sizing{Disk: memory}}, t.TempDir()
	if key != "" {
		p.Disk.Key = &v1alpha1.SecretKeyReference{Name: ".", Key: "key"}
		write(t, filepath.Join(secrets, "key"), []byte(key))
	}
	r := &rig{t: t}
	var err error
	r.Tier, err = Open(dir, p, secrets, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.fetched.Add(1)
		if r.fault != nil {
			r.fault(w, request)
			return
		}
		serveObject(w, request)
	}), func(label string) { r.label.Store(label) })
	if err != nil {
		t.Fatal(err)
	}
	// No test depends on how full this machine's disk is.
	r.newVolumeReader = func(string) func() (volumeUsage, error) {
		return func() (volumeUsage, error) { return volumeUsage{}, nil }
	}
	return r
}

func start(t testing.TB, dir string, size int64, key string) *rig {
	t.Helper()
	r := open(t, dir, size, key)
	r.run()
	return r
}

func (r *rig) run() {
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan struct{})
	go func() {
		r.Run(ctx)
		close(done)
	}()
	r.stop = func() { cancel(); <-done }
	r.t.Cleanup(r.stop)
	r.await(func() bool { s := r.Snapshot(); return s.Indexed || !s.Up })
}

func write(t testing.TB, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

// in is the same tier for a fuzz target's round, which may not report to the target.
func (r *rig) in(t *testing.T) *rig { return &rig{Tier: r.Tier, t: t} }

func (r *rig) await(condition func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("timed out at %+v", r.Snapshot())
		}
	}
}

func (r *rig) ask(method, path string, header http.Header) (answer *httptest.ResponseRecorder, aborted bool) {
	request := httptest.NewRequestWithContext(r.t.Context(), method, path, nil)
	if header != nil {
		request.Header = header
	}
	answer = httptest.NewRecorder()
	defer func() {
		cause := recover()
		if aborted = cause != nil; aborted && cause != any(http.ErrAbortHandler) {
			panic(cause)
		}
	}()
	r.ServeHTTP(answer, request)
	return answer, false
}

// settle waits for the backlog.
func (r *rig) settle() {
	all := maxBacklog(memory)
	r.await(func() bool { return r.backlog.TryAcquire(all) })
	r.backlog.Release(all)
}

// expect reads objects whole, and fails unless that took so many fetches.
func (r *rig) expect(fetches int64, paths ...string) {
	r.t.Helper()
	before := r.fetched.Load()
	for _, path := range paths {
		answer, aborted := r.ask(http.MethodGet, path, nil)
		if want := bodyOf(path); aborted || !bytes.Equal(answer.Body.Bytes(), want) || answer.Header().Get("Content-Length") != strconv.Itoa(len(want)) {
			r.t.Fatalf("%s: got %d wrong bytes with %v", path, answer.Body.Len(), answer.Header())
		}
		r.settle()
	}
	if got := r.fetched.Load() - before; got != fetches {
		r.t.Fatalf("%d fetches, want %d", got, fetches)
	}
}

func (r *rig) file(path string) string {
	return r.dir.path(r.nameOf(strings.Split(path, "/")[2], path))
}

const (
	roomy  = 100 << 20
	memory = 72 << 20
	key    = "0123456789abcdef0123456789abcdef"
)

func inBothModes(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	for mode, key := range map[string]string{"plain": "", "encrypted": key} {
		t.Run(mode, func(t *testing.T) { test(t, start(t, t.TempDir(), roomy, key)) })
	}
}
