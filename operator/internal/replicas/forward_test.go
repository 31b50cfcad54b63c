package replicas

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

// knowing returns Members that have heard from some replicas.
func knowing(t *testing.T, views ...view) *Members {
	t.Helper()
	secret := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secret, []byte("a secret of the replicas"), 0o600); err != nil {
		t.Fatal(err)
	}
	m, err := NewMembers([]string{"127.0.0.1:9132"}, secret)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range views {
		v.answers, v.alive = true, t.Context()
		m.peers[v.address] = &peer{}
		m.peers[v.address].latest.Store(&v)
	}
	return m
}

func version(modified, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "5")
		w.Header().Set("Last-Modified", modified)
		w.WriteHeader(http.StatusOK)
		_, _ = io.WriteString(w, body)
	}
}

func TestAnAnswerThatItsOwnerCutShortNeverGetsAnotherVersionsBody(t *testing.T) {
	for name, c := range map[string]struct {
		owner, origin  http.HandlerFunc
		modified, body string
		aborted        bool
	}{
		"before its first byte": {owner: version("1", ""), origin: version("2", "row 2"), modified: "2", body: "row 2"},
		"unchanged since":       {owner: version("1", "row"), origin: version("1", "row 1"), modified: "1", body: "row 1"},
		"changed since":         {owner: version("1", "row"), origin: version("2", "row 2"), modified: "1", body: "row", aborted: true},
	} {
		t.Run(name, func(t *testing.T) {
			owner := httptest.NewServer(c.owner)
			defer owner.Close()
			g := New(Options{Members: knowing(t, view{pong: pong{ID: "owner"}, address: netip.MustParseAddrPort(owner.Listener.Addr().String())})})
			request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/atlr/Frontier/type=a", nil), httptest.NewRecorder()
			request.Header.Set(engine.HeaderOwner, "owner")
			defer func() {
				if aborted := recover() != nil; aborted != c.aborted || answer.Body.String() != c.body || answer.Header().Get("Last-Modified") != c.modified {
					t.Errorf("got %q with %v; aborted: %t", answer.Body, answer.Header(), aborted)
				}
			}()
			g.Forward(c.origin).ServeHTTP(answer, request)
		})
	}
}
