package disk

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

func TestAnyDamageIsMendedUnnoticed(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *rig) {
		path, twin := pathOf("a", 3*segmentSize), pathOf("b", 3*segmentSize)
		r.expect(2, path, twin)
		step := segmentSize + int(r.codec.overhead())
		damages := []func(file []byte) []byte{
			func([]byte) []byte { return nil },
			func(f []byte) []byte { return f[:headerSize+step] },
			func(f []byte) []byte { return append(f, 0) },
			func(f []byte) []byte { return make([]byte, len(f)) },
			func(f []byte) []byte { clear(f[len(f)-4096:]); return f },
			func(f []byte) []byte { copy(f[headerSize+step:], f[headerSize:][:step]); return f },
			func(f []byte) []byte { binary.BigEndian.PutUint64(f, segmentSize); return f[:headerSize+step] },
			func([]byte) []byte { other, _ := os.ReadFile(r.file(twin)); return other },
		}
		random := rand.New(rand.NewPCG(9, 10))
		for i := range 3 * headerSize {
			damages = append(damages, func(f []byte) []byte {
				f[[]int{i / 3, random.IntN(len(f)), len(f) - 1 - i}[i%3]] ^= 1 << random.IntN(8)
				return f
			})
		}
		for _, damage := range damages {
			content, _ := os.ReadFile(r.file(path))
			write(t, r.file(path), damage(content))
			r.expect(1, path, path)
		}
		if s := r.Snapshot(); s.Damaged != uint64(len(damages)) || s.Objects != 2 {
			t.Errorf("%+v", s)
		}

		damageTheEnd := func() {
			content, _ := os.ReadFile(r.file(path))
			write(t, r.file(path), damages[4](content))
		}
		damageTheEnd()
		answer, _ := r.ask(http.MethodGet, path, http.Header{engine.HeaderBypass: {"1"}, "Range": {"bytes=100000-150000"}})
		if !bytes.Equal(answer.Body.Bytes(), bodyOf(path)[100_000:150_001]) {
			t.Errorf("a range across the damage has %d wrong bytes", answer.Body.Len())
		}
		r.expect(1, path)
		damageTheEnd()
		r.fault = http.NotFound
		if answer, aborted := r.ask(http.MethodGet, path, nil); !aborted || !bytes.HasPrefix(bodyOf(path), answer.Body.Bytes()) {
			t.Error("with no origin to mend it, the answer must be cut short")
		}
	})
}

func TestLateDamageCostsOnlyTheRestWhichMustMatchTheName(t *testing.T) {
	const size, good = 20*segmentSize + 10, 19 * segmentSize
	path := pathOf("a", size)
	corrupt := bytes.Clone(bodyOf(path))
	corrupt[good+5]++
	for name, c := range map[string]struct {
		longestReread int64
		origin        http.HandlerFunc
		whole, kept   bool
	}{
		"read again":       {size, serveObject, true, true},
		"hashed as it ran": {size - 1, serveObject, true, false},
		"Range is ignored": {size, func(w http.ResponseWriter, r *http.Request) { r.Header.Del("Range"); serveObject(w, r) }, true, true},
		"another range":    {size, func(w http.ResponseWriter, r *http.Request) { r.Header.Set("Range", "bytes=1-"); serveObject(w, r) }, false, false},
		"a corrupt rest":   {size, serving(corrupt), false, false},
		"corrupt, hashed":  {size - 1, serving(corrupt), false, false},
		"a short rest":     {size, serving(bodyOf(path)[:size-1]), false, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, t.TempDir(), roomy, "")
			r.expect(1, path)
			content, _ := os.ReadFile(r.file(path))
			content[len(content)-segmentSize]++
			write(t, r.file(path), content)
			r.longestReread, r.fault = c.longestReread, func(w http.ResponseWriter, request *http.Request) {
				if got, want := request.Header.Get("Range"), fmt.Sprintf("bytes=%d-%d", good, size-1); got != want {
					t.Errorf("asked for %q, want %q", got, want)
				}
				c.origin(w, request)
			}
			answer, aborted := r.ask(http.MethodGet, path, nil)
			if aborted == c.whole || c.whole && !bytes.Equal(answer.Body.Bytes(), bodyOf(path)) || aborted && answer.Body.Len() >= size {
				t.Errorf("got %d bytes; aborted: %t", answer.Body.Len(), aborted)
			}
			if r.settle(); (r.Snapshot().Objects == 1) != c.kept {
				t.Errorf("%+v", r.Snapshot())
			}
			if c.kept {
				r.expect(0, path)
			}
		})
	}
}

// flushHook calls onFlush at each flush. A repair begins with one.
type flushHook struct {
	*httptest.ResponseRecorder
	onFlush func()
}

func (h flushHook) Flush() { h.onFlush() }

func TestRepairSurvivesDamageToThePartAlreadySent(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *rig) {
		path := pathOf("a", 10*segmentSize)
		r.expect(1, path)
		for _, remainingBytes := range []int64{0, 100, 3 * segmentSize} {
			file, err := os.OpenFile(r.file(path), os.O_WRONLY, 0)
			if err != nil {
				t.Fatal(err)
			}
			_, _ = file.WriteAt([]byte("damaged"), 8*segmentSize)
			response := flushHook{httptest.NewRecorder(), func() { _ = file.Truncate(remainingBytes) }}
			r.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
			_ = file.Close()
			if !bytes.Equal(response.Body.Bytes(), bodyOf(path)) {
				t.Errorf("file truncated to %d bytes: got %d wrong bytes", remainingBytes, response.Body.Len())
			}
			r.settle()
			r.expect(0, path)
		}
	})
}

func TestAnotherObjectsFileIsNotServedThoughItsChecksumsFit(t *testing.T) {
	// Among a million objects, about a hundred pairs are like this one.
	random, seen := rand.New(rand.NewPCG(1, 2)), map[checksums]string{}
	var path, twin string
	for twin == "" {
		path = fmt.Sprintf("/cvmfs/a/data/00/%019x%019x", random.Uint64(), random.Uint64())
		twin, seen[checksumsOf(path, 0)] = seen[checksumsOf(path, 0)], path
	}
	bodies.Store(path, []byte("one object"))
	bodies.Store(twin, []byte("the other!"))
	r := start(t, t.TempDir(), roomy, "")
	r.expect(2, path, twin)
	if err := os.Rename(r.file(twin), r.file(path)); err != nil {
		t.Fatal(err)
	}
	r.expect(1, path)
}
