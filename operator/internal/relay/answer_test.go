package relay

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

// finish sends the start of an answer with status 200, and has next finish it.
func finish(uri string, start []byte, length string, next http.HandlerFunc) (body []byte, aborted bool) {
	client := httptest.NewRecorder()
	client.Header().Set("Content-Length", length)
	defer func() { body, aborted = client.Body.Bytes(), recover() != nil }()
	answer := Begin(client, httptest.NewRequest(http.MethodGet, uri, nil), http.StatusOK)
	answer.Send(start)
	answer.Finish(next)
	return nil, false
}

func TestAnAnswerIsFinishedOnlyFromOneThatFitsItsHeaders(t *testing.T) {
	for name, c := range map[string]struct {
		status  int
		header  http.Header
		breaks  bool
		want    string
		aborted bool
	}{
		"the same":         {status: 200, want: "body"},
		"another status":   {status: 502, want: "bo", aborted: true},
		"another length":   {status: 200, header: http.Header{"Content-Length": {"5"}}, want: "bo", aborted: true},
		"another version":  {status: 200, header: http.Header{"Last-Modified": {"Sat, 02 Jan 2027 15:00:00 GMT"}}, want: "bo", aborted: true},
		"another lifetime": {status: 200, header: http.Header{"Cache-Control": {"max-age=1"}}, want: "bo", aborted: true},
		"a failure":        {status: 200, header: http.Header{engine.HeaderFailed: {"a query failed"}}, want: "bo", aborted: true},
		"broken off too":   {status: 200, breaks: true, want: "bod", aborted: true},
	} {
		body, aborted := finish("/atlr", []byte("bo"), "4", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "4")
			maps.Copy(w.Header(), c.header)
			w.WriteHeader(c.status)
			if _, _ = w.Write([]byte("bod")); c.breaks {
				panic(http.ErrAbortHandler)
			}
			_, _ = w.Write([]byte("y"))
		})
		if string(body) != c.want || aborted != c.aborted {
			t.Errorf("%s: got %q; aborted: %t", name, body, aborted)
		}
	}
}

func TestOfAVeryLargeObjectOnlyTheRestIsFetchedAndTheWholeMustMatchItsName(t *testing.T) {
	object := make([]byte, longestRefetch+1)
	sum := sha1.Sum(object)
	for first, wantAborted := range []bool{false, true} {
		start := append([]byte{byte(first)}, object[1:longestRefetch-9]...)
		body, aborted := finish(fmt.Sprintf("/cvmfs/a/data/%x/%x", sum[:1], sum[1:]), start, strconv.Itoa(len(object)), func(w http.ResponseWriter, r *http.Request) {
			if got, want := r.Header.Get("Range"), fmt.Sprintf("bytes=%d-%d", len(start), longestRefetch); got != want || !Bypasses(r) {
				t.Errorf("asked for %q, want %q", got, want)
			}
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(object))
		})
		if aborted != wantAborted || aborted == (len(body) == len(object)) {
			t.Errorf("with %d first, got %d bytes; aborted: %t", first, len(body), aborted)
		}
	}
}

// The start is what a replica sent before it broke off.
func FuzzAFinishedAnswerIsNeverMadeOfTwoThatDiffer(f *testing.F) {
	f.Add([]byte("the s"), []byte("the same"), uint8(2), true)
	f.Add([]byte("one"), []byte("another"), uint8(0), false)
	f.Add([]byte("longer"), []byte("long"), uint8(9), false)
	f.Add([]byte{}, []byte("all"), uint8(1), true)
	f.Fuzz(func(t *testing.T, start, again []byte, pieceSize uint8, sized bool) {
		length := ""
		if sized {
			length = strconv.Itoa(len(again))
		}
		body, aborted := finish("/atlr", start, length, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", length)
			w.WriteHeader(http.StatusOK)
			for piece := range slices.Chunk(again, int(pieceSize)+1) {
				_, _ = w.Write(piece)
			}
		})
		want := again
		if aborted {
			want = start
		}
		if aborted == bytes.HasPrefix(again, start) || !bytes.Equal(body, want) {
			t.Errorf("got %q; aborted: %t", body, aborted)
		}
	})
}
