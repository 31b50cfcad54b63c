package disk

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

func FuzzNoPlainFileYieldsWrongBytes(f *testing.F)     { fuzzFile(f, "") }
func FuzzNoEncryptedFileYieldsWrongBytes(f *testing.F) { fuzzFile(f, key) }

// fuzzFile splices a good file: some bytes, and a stretch of it or of another object's file, take the
// place of a part. Whatever comes of that, the client must get the object.
func fuzzFile(f *testing.F, key string) {
	r := start(f, f.TempDir(), roomy, key)
	paths := []string{pathOf("a", 10), pathOf("a", 2*segmentSize), pathOf("b", 2*segmentSize), pathOf("a", 9*segmentSize+10)}
	r.expect(int64(len(paths)), paths...)
	var files [][]byte
	for _, path := range paths {
		content, _ := os.ReadFile(r.file(path))
		files = append(files, content)
	}
	step := uint32(segmentSize + r.codec.overhead())
	f.Add(uint8(0), uint8(0), uint32(7), uint32(1), []byte{9}, uint32(0), uint32(0), uint32(0))
	f.Add(uint8(1), uint8(2), uint32(0), 3*step, []byte{}, uint32(0), 3*step, uint32(0))
	f.Add(uint8(1), uint8(2), uint32(headerSize), step, []byte{}, uint32(headerSize), step, uint32(70_000))
	f.Add(uint8(3), uint8(3), headerSize+8*step, step, []byte{}, uint32(headerSize), step, uint32(0))
	f.Add(uint8(3), uint8(3), headerSize+9*step, uint32(4), []byte("DARE"), uint32(0), uint32(0), uint32(5))
	f.Fuzz(func(t *testing.T, victim, donor uint8, at, cut uint32, inserted []byte, from, copied, firstWanted uint32) {
		path, good, other := paths[int(victim)%len(paths)], files[int(victim)%len(paths)], files[int(donor)%len(paths)]
		r := r.in(t)
		stretch := other[int(from)%len(other):]
		before, after := good[:int(at)%len(good)], good[int(at)%len(good):]
		write(t, r.file(path), slices.Concat(before, inserted, stretch[:min(int(copied), len(stretch))], after[min(int(cut), len(after)):]))

		first := int(firstWanted) % len(bodyOf(path))
		answer, aborted := r.ask(http.MethodGet, path, http.Header{engine.HeaderBypass: {"1"}, "Range": {fmt.Sprintf("bytes=%d-", first)}})
		if aborted || !bytes.Equal(answer.Body.Bytes(), bodyOf(path)[first:]) {
			t.Errorf("got %d wrong bytes from %d on; aborted: %t", answer.Body.Len(), first, aborted)
		}
		// The next round needs the object in the index again.
		r.settle()
		write(t, r.file(path), good)
		r.ask(http.MethodGet, path, nil)
		r.settle()
	})
}

func FuzzARangeIsTheWholeOrWhatTheStandardLibraryTakesItFor(f *testing.F) {
	for _, header := range []string{"bytes=0-0", "bytes=5-", "bytes=-7", "bytes=-0", "bytes=9-3", "bytes=100-", "bytes=1-2,4-5", "bytes=1-999999999999999999"} {
		f.Add(header)
	}
	body := make([]byte, 100)
	for i := range body {
		body[i] = byte(i)
	}
	f.Fuzz(func(t *testing.T, header string) {
		part := requestedSpan(header, int64(len(body)))
		if part == (span{0, int64(len(body))}) {
			return
		}
		request, answer := &http.Request{Header: http.Header{"Range": {header}}}, httptest.NewRecorder()
		http.ServeContent(answer, request, "", time.Time{}, bytes.NewReader(body))
		if answer.Code == http.StatusRequestedRangeNotSatisfiable {
			answer.Body.Reset()
		}
		if !bytes.Equal(body[part.from:part.to], answer.Body.Bytes()) {
			t.Errorf("got %v, want %v", part, answer.Body.Bytes())
		}
	})
}

func FuzzOnlyANameThatTheTierWouldWriteIsItsOwn(f *testing.F) {
	dir := directory{root: "/root"}
	for _, suffix := range []string{plainSuffix, sealedSuffix, partialSuffix, ".object.copy", ""} {
		f.Add(filepath.Base(dir.pathWith(numbered(0xab0), suffix)))
	}
	f.Fuzz(func(t *testing.T, file string) {
		if n, suffix, ours := parseFileName(file, "0"); ours && dir.pathWith(n, suffix) != "/root/0/"+file {
			t.Errorf("taken for %s", dir.pathWith(n, suffix))
		}
	})
}
