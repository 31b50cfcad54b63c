package readahead

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
)

const content = "the object's own bytes"

func numbered(n int, suffix string) object {
	return inTest(fmt.Sprintf("%s/data/00/%038x%s", sim.Root, n, suffix))
}

// after answers as the fetcher does: it waits, sends a body, and aborts if that is not the whole length.
func after(delay time.Duration, body string, length int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		relay.DescribeObject(w.Header())
		w.Header().Set("Content-Length", strconv.Itoa(length))
		w.WriteHeader(http.StatusOK)
		if _, err := w.Write([]byte(body)); err != nil {
			panic(http.ErrAbortHandler)
		}
		if len(body) < length {
			time.Sleep(time.Second)
			panic(http.ErrAbortHandler)
		}
	}
}

func whole(delay time.Duration) http.HandlerFunc { return after(delay, content, len(content)) }

// testHold counts the fetches ahead and the clients' own. It runs on synctest's clock.
type testHold struct {
	*hold
	ahead, own atomic.Int64
}

func newTestHold(t *testing.T, ahead, own http.HandlerFunc) *testHold {
	h := &testHold{hold: newHold(4<<20, t.TempDir())}
	h.next = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header[engine.HeaderPrefetch] != nil {
			h.ahead.Add(1)
			ahead(w, r)
		} else {
			h.own.Add(1)
			own(w, r)
		}
	})
	h.turn(true)
	t.Cleanup(func() {
		h.turn(false)
		time.Sleep(time.Hour)
	})
	return h
}

func (h *testHold) read(o object) (body string, took time.Duration, aborted bool) {
	answer, start := httptest.NewRecorder(), time.Now()
	defer func() { body, took, aborted = answer.Body.String(), time.Since(start), recover() != nil }()
	h.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, o.uri, nil))
	return "", 0, false
}

func TestAMissJoinsAFetchAheadAndOutlivesItsFailure(t *testing.T) {
	const trip = 100 * time.Millisecond
	for name, c := range map[string]struct {
		ahead   http.HandlerFunc
		took    time.Duration
		own     int64
		used    uint64
		aborted bool
	}{
		"healthy":                 {ahead: whole(trip), took: trip, used: 1},
		"slow, but still first":   {ahead: whole(headStart + trip/2), took: headStart + trip/2, own: 1, used: 1},
		"silent":                  {ahead: whole(time.Minute), took: headStart + trip, own: 1},
		"refused":                 {ahead: http.NotFound, took: trip, own: 1},
		"cut short":               {ahead: after(0, content[:5], len(content)), took: time.Second + trip, own: 1},
		"wrong in what was sent":  {ahead: after(0, "wrong", len(content)), took: time.Second + trip, own: 1, aborted: true},
		"too large for its shelf": {ahead: after(0, "", 1<<30), took: trip, own: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h, o := newTestHold(t, c.ahead, whole(trip)), numbered(1, "P")
				h.hint(o)
				body, took, aborted := h.read(o)
				if aborted != c.aborted || (body == content) == aborted || aborted && len(body) == len(content) {
					t.Errorf("got %q, aborted: %v", body, aborted)
				}
				if s := h.snapshot(); took != c.took || h.own.Load() != c.own || s.Used != c.used {
					t.Errorf("took %s and %d fetches of its own: %+v", took, h.own.Load(), s)
				}
			})
		})
	}
}

func TestACopyThatTheEngineWillNotStoreServesItsBypass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, o := newTestHold(t, whole(0), whole(0)), numbered(1, "P")
		h.hint(o)
		request := httptest.NewRequest(http.MethodGet, o.uri, nil)
		relay.Divert(h, request, func(int, http.Header) bool { return false }, nil)
		if h.snapshot().Used != 0 {
			t.Error("an answer that was not taken counts as used")
		}
		request.Header.Set(engine.HeaderBypass, "1")
		answer := httptest.NewRecorder()
		h.ServeHTTP(answer, request)
		if answer.Body.String() != content || answer.Header().Get("Cache-Status") != "cacheproxy; fwd=bypass" || h.own.Load() != 0 {
			t.Errorf("got %q and %v after %d fetches of its own", answer.Body, answer.Header(), h.own.Load())
		}
	})
}

func TestMissesGoFirstAndConnectionsAreCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newTestHold(t, whole(5*time.Second), whole(time.Second))
		for n := range busy {
			go h.read(numbered(1000+n, ""))
		}
		synctest.Wait()
		for n := range 100 {
			h.hint(numbered(n, ""))
		}
		if synctest.Wait(); h.ahead.Load() != 0 {
			t.Errorf("%d fetches ahead started beside %d misses", h.ahead.Load(), busy)
		}
		time.Sleep(2 * time.Second)
		if h.ahead.Load() != connections {
			t.Errorf("%d fetches ahead at once", h.ahead.Load())
		}
		if _, took, _ := h.read(numbered(50, "")); took != time.Second {
			t.Errorf("a miss for a queued object took %s", took)
		}
		time.Sleep(time.Minute)
		if got := h.ahead.Load(); got != 2*connections {
			t.Errorf("%d fetches ahead, though the rest had waited too long", got)
		}
	})
}

func TestUnusedObjectsAreBoundedInBytesAndInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		large := strings.Repeat("x", 500<<10)
		h := newTestHold(t, after(0, large, len(large)), whole(0))
		for round := range int64(3) {
			for n := range 50 {
				h.hint(numbered(int(round)*50+n, ""))
				synctest.Wait()
			}
			if s := h.snapshot(); int64(s.HeldBytes) > h.files.room || int64(s.FetchedBytes) > (round+1)*h.files.room || int64(s.Fetched) < (round+1)*5 {
				t.Errorf("round %d: %+v", round, s)
			}
			time.Sleep(h.files.leastStay)
		}
		before := h.ahead.Load()
		h.hint(numbered(999, ""))
		if synctest.Wait(); h.ahead.Load() != before {
			t.Error("it did not slow down, though nothing was used")
		}
		if h.expire(time.Now().Add(holdTime)); h.snapshot().HeldBytes != 0 {
			t.Errorf("still held: %+v", h.snapshot())
		}
	})
}

func TestAnswersWithNoLengthPauseIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newTestHold(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }, whole(0))
		for n := range 3 {
			h.hint(numbered(n, "P"))
			time.Sleep(noLengthPause * 2 / 3)
		}
		if got := h.ahead.Load(); got != 2 {
			t.Errorf("%d fetches ahead, want the first and the last", got)
		}
	})
}
