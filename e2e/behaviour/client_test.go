package behaviour

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// proxied decides the form of the next request.
func (s *site) proxied() bool {
	turn := s.turns.Add(1)
	return s.form == proxyForm || s.form == mixedForms && turn%2 == 1
}

// target is what the next client asks for to get a path. Each names another server, as real ones do.
func (s *site) target(path string) string {
	if !s.proxied() {
		return path
	}
	return fmt.Sprintf("http://server%d.invalid:8000%s", s.turns.Load(), path)
}

// client returns the next client, which connects from an address unless that is empty, and its URL for a path.
func (s *site) client(from, path string) (*http.Client, string) {
	if target := s.target(path); target != path {
		return harness.NewClient(from, &url.URL{Scheme: "http", Host: s.Addr}), target
	}
	return harness.NewClient(from, nil), s.URL + path
}

func (s *site) fetch(path string, headers ...string) (harness.Answer, error) {
	return s.Fetch(s.target(path), headers...)
}

func (s *site) get(path string, headers ...string) harness.Answer {
	s.t.Helper()
	return s.Get(s.target(path), headers...)
}

// getFrom is get by a client that names a server: in the URI, or in Host alone.
func (s *site) getFrom(server, path string, headers ...string) harness.Answer {
	s.t.Helper()
	if s.proxied() {
		return s.Get("http://"+server+path, headers...)
	}
	return s.Get(path, append(headers, "Host: "+server)...)
}

// open returns as soon as the headers have come.
func (s *site) open(path string, headers ...string) *http.Response {
	s.t.Helper()
	client, target := s.client("", path)
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, target, nil)
	must(s.t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	response, err := client.Do(request)
	must(s.t, err)
	return response
}

// wire is a connection on which requests go exactly as they are written.
type wire struct {
	net.Conn
	*site
	answers *bufio.Reader
}

func (s *site) dial() wire {
	s.t.Helper()
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.Addr)
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	must(s.t, conn.SetDeadline(time.Now().Add(harness.Patience)))
	return wire{conn, s, bufio.NewReader(conn)}
}

// send makes one request. A connection that is closed with no answer gives the status 0.
func (w wire) send(method, path, protocol string, headers ...string) harness.Answer {
	w.t.Helper()
	lines := append([]string{method + " " + w.target(path) + " " + protocol, "Host: server.invalid"}, headers...)
	_, _ = w.Write([]byte(strings.Join(lines, "\r\n") + "\r\n\r\n"))
	response, err := http.ReadResponse(w.answers, &http.Request{Method: method})
	if os.IsTimeout(err) {
		w.t.Fatal(err)
	}
	if err != nil {
		return harness.Answer{}
	}
	defer response.Body.Close()
	var body bytes.Buffer
	_, _ = body.ReadFrom(response.Body)
	return harness.Answer{Status: response.StatusCode, Header: response.Header, Body: body.Bytes()}
}

// read gets an object as a CVMFS client does, and fails the test unless it comes whole and in time.
func (s *site) read(path string, headers ...string) harness.Answer {
	s.t.Helper()
	answer := s.get(path, headers...)
	wantObject(s.t, path, answer)
	return answer
}

func wantObject(t *testing.T, path string, answer harness.Answer) {
	t.Helper()
	wantStatus(t, answer, http.StatusOK)
	_, err := sim.Verify(path, bytes.NewReader(answer.Body))
	must(t, err)
}

const frontierID = "X-Frontier-Id: " + sim.FrontierID

// query asks as a Frontier client does, with further Cache-Control directives.
func (s *site) query(uri string, directives ...string) harness.Answer {
	s.t.Helper()
	return s.get(uri, frontierID, "Cache-Control: "+strings.Join(append([]string{"max-stale=1"}, directives...), ","))
}

func wantVersion(t *testing.T, uri string, version int, answer harness.Answer) {
	t.Helper()
	wantStatus(t, answer, http.StatusOK)
	must(t, sim.VerifyAnswer(uri, version, answer.Body))
}

// crowd makes twenty requests at once.
func (s *site) crowd(path string, headers ...string) []harness.Answer {
	s.t.Helper()
	answers := make([]harness.Answer, 20)
	var clients sync.WaitGroup
	for i := range answers {
		clients.Go(func() {
			var err error
			if answers[i], err = s.fetch(path, headers...); err != nil {
				s.t.Error(err)
			}
		})
	}
	clients.Wait()
	return answers
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: %v, want %v", what, got, wanted)
	}
}

func wantAtMost(t *testing.T, what string, got, limit int) {
	t.Helper()
	if got > limit {
		t.Errorf("%s: %d, want at most %d", what, got, limit)
	}
}

func wantStatus(t *testing.T, answer harness.Answer, status int) {
	t.Helper()
	if answer.Status != status {
		t.Fatalf("status %d, want %d: %.300q", answer.Status, status, answer.Body)
	}
}

// wantFailure is the answer that sends a client to its next server.
func wantFailure(t *testing.T, answer harness.Answer) {
	t.Helper()
	if answer.Status < http.StatusInternalServerError {
		t.Fatalf("status %d, want 5xx: %.300q", answer.Status, answer.Body)
	}
}

// expectProxyFailover checks for the response that sends a client to its next proxy.
func expectProxyFailover(t *testing.T, response harness.Answer) {
	t.Helper()
	wantStatus(t, response, http.StatusForbidden)
}

// within fails the test if a step takes so long that a real client would have given up.
func within(t *testing.T, limit time.Duration, step func()) {
	t.Helper()
	start := time.Now()
	step()
	took := time.Since(start)
	t.Log("took", took)
	if took > limit {
		t.Errorf("took %v, want under %v", took, limit)
	}
}
