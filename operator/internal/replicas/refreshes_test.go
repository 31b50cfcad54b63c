package replicas

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

func TestJournalIsBoundedAndKeepsCounting(t *testing.T) {
	const added = 20_000
	var j journal
	for i := range added {
		j.add(holding{uri: "/" + strconv.Itoa(i), host: "cache"})
	}
	kept := len(j.between(0, added))
	if j.length() != added || kept < 1000 || kept*holdingOverhead > journalSize {
		t.Fatalf("it counts %d entries, and keeps %d", j.length(), kept)
	}
	if got := j.between(added-2, added-1); len(got) != 1 || got[0].uri != "/"+strconv.Itoa(added-2) {
		t.Errorf("the last but one is %v", got)
	}
	for _, span := range [][2]uint64{{0, 5}, {added, added + 9}, {added - 1, 3}, {1 << 63, 1<<64 - 1}} {
		if got := j.between(span[0], span[1]); len(got) != 0 {
			t.Errorf("%v has %d entries, want none", span, len(got))
		}
	}
}

func TestOnlyARefreshThatSucceedsOutdatesOtherCopies(t *testing.T) {
	failing := func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Cache-Control", "no-store") }
	for name, c := range map[string]struct {
		cacheControl, id string
		origin           http.HandlerFunc
		listed           uint64
	}{
		"a miss":                  {"max-stale=1", "user", version("2", "row 2"), 0},
		"a refresh":               {"max-stale=1,max-age=0", "user", version("2", "row 2"), 1},
		"a refresh without an ID": {"no-cache", "", version("2", "row 2"), 0},
		"a failed refresh":        {"max-stale=1,max-age=0", "user", failing, 0},
	} {
		t.Run(name, func(t *testing.T) {
			source := httptest.NewServer(version("1", "row 1"))
			defer source.Close()
			g := New(Options{Members: knowing(t, view{pong: pong{ID: "source"}, address: netip.MustParseAddrPort(source.Listener.Addr().String())})})
			ask := func(header http.Header) int {
				request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/atlr/Frontier/type=a", nil), httptest.NewRecorder()
				request.Header = header
				g.Forward(c.origin).ServeHTTP(answer, request)
				return answer.Code
			}
			ask(http.Header{"Cache-Control": {c.cacheControl}, "X-Frontier-Id": {c.id}, engine.HeaderOwner: {"silent"}})
			copied := ask(http.Header{engine.HeaderSource: {"source"}}) == http.StatusOK
			if listed := g.refreshes.length(); listed != c.listed || copied != (c.listed == 0) {
				t.Errorf("the journal lists %d; another replica's answer was copied: %t", listed, copied)
			}
		})
	}
}

func TestAnOwnerOutdatesOtherCopiesBeforeItCanDieWithItsJournal(t *testing.T) {
	dropped := make(chan string, 1)
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		dropped <- r.RequestURI + " " + r.Header.Get(engine.HeaderExpire)
	}))
	defer other.Close()
	g := New(Options{Members: knowing(t, view{pong: pong{ID: "other"}, address: netip.MustParseAddrPort(other.Listener.Addr().String())})})
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/atlr/Frontier/type=a", nil)
	request.Header = http.Header{"Cache-Control": {"no-cache"}, "X-Frontier-Id": {"user"}}
	g.Forward(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		select {
		case got := <-dropped:
			if got != "/atlr/Frontier/type=a 0s" {
				t.Errorf("the other replica was told %q", got)
			}
		case <-time.After(time.Minute):
			t.Error("the other replica was not told while the origin worked")
		}
	})).ServeHTTP(httptest.NewRecorder(), request)
}
