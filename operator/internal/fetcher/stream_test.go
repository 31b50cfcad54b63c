package fetcher

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// serve shows all that the fetcher writes, as the disk tier sees it: no server drops what is too much.
func (r *rig) serve(path string) (answer *httptest.ResponseRecorder, brokenOff bool) {
	answer = httptest.NewRecorder()
	defer func() {
		cause := recover()
		if brokenOff = cause != nil; brokenOff && cause != any(http.ErrAbortHandler) {
			panic(cause)
		}
	}()
	r.ServeHTTP(answer, httptest.NewRequestWithContext(r.t.Context(), http.MethodGet, path, nil))
	return answer, false
}

// firstThen has one fault for the first request, and another for the rest.
func firstThen(first, rest sim.Fault) sim.Fault {
	var asked atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		if asked.Swap(true) {
			rest(w, r, healthy)
		} else {
			first(w, r, healthy)
		}
	}
}

func TestAnObjectThatIsResumedPastItsAnnouncedLengthNeverReachesIt(t *testing.T) {
	const announced = 3<<20 + 1
	for name, size := range map[string]int64{"by a little": announced + 1, "by much": 2 * announced} {
		t.Run(name, func(t *testing.T) {
			origin, object := sim.NewStratum1(), sim.NewObject(1, size, sim.SHA1)
			origin.Add(object)
			cutShort := func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
				whole := httptest.NewRecorder()
				healthy(whole, r)
				w.Header().Set("Content-Length", strconv.Itoa(announced))
				_, _ = w.Write(whole.Body.Bytes()[:announced-100])
			}
			origin.SetFault(firstThen(cutShort, sim.WithHeader("Age", "0")))
			r := start(t, planFor(sim.Start(t, origin)))
			if answer, brokenOff := r.serve(object.Path); !brokenOff || answer.Body.Len() >= announced {
				t.Errorf("%d bytes of %d were written; broken off: %v", answer.Body.Len(), announced, brokenOff)
			}
		})
	}
}

func TestOriginsThatSendOnlyHeadersDoNotKeepAClientInSilence(t *testing.T) {
	object := sim.NewObject(1, 5<<20, sim.SHA1)
	stalling := func(t *testing.T, fault sim.Fault) (*sim.Stratum1, *sim.Server) {
		origin := sim.NewStratum1()
		origin.Add(object)
		origin.SetFault(fault)
		return origin, sim.Start(t, origin)
	}

	t.Run("the only one is retried until the timeout", func(t *testing.T) {
		origin, server := stalling(t, firstThen(sim.Stall(1<<20, nil), sim.Stall(0, nil)))
		if _, brokenOff := start(t, planFor(server)).serve(object.Path); !brokenOff || origin.Count(object.Path) > 3 {
			t.Errorf("%d requests; broken off: %v", origin.Count(object.Path), brokenOff)
		}
	})

	t.Run("one with the rest overtakes them", func(t *testing.T) {
		_, first := stalling(t, sim.Truncate(1<<20))
		servers := []*sim.Server{first}
		for range maxResumes {
			_, server := stalling(t, sim.Stall(0, nil))
			servers = append(servers, server)
		}
		_, good := stalling(t, sim.WithHeader("Age", "0"))
		answer, _ := start(t, planFor(append(servers, good)...)).serve(object.Path)
		if _, err := sim.Verify(object.Path, bytes.NewReader(answer.Body.Bytes())); err != nil {
			t.Error(err)
		}
	})
}
