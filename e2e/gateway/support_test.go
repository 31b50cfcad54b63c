// Package gateway tests the HTTP gateway and TLS from outside, on a real varnishd.
package gateway

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

// seen is a request as an origin got it, and the body of its answer.
type seen struct {
	Origin, Method, Host, URI, Body string
	Header                          http.Header
}

// tally counts by key.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[key]++
}

func (t *tally) of(key string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[key]
}

// origin is a web service that a request's query steers: h=NAME:VALUE sets a header, and status and
// size the rest. It also serves a WebSocket echo at .../socket, and what is sent to events at .../events.
type origin struct {
	*httptest.Server
	name   string
	asked  tally // by URI
	events chan string
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

func newOrigin(t *testing.T, name string) *origin {
	o := &origin{name: name, events: make(chan string)}
	o.Server = serve(t, o.answer)
	return o
}

func digest(body []byte) string { return fmt.Sprintf("%x", sha256.Sum256(body)) }

func (o *origin) answer(w http.ResponseWriter, r *http.Request) {
	o.asked.add(r.RequestURI)
	query := r.URL.Query()
	for _, header := range query["h"] {
		name, value, _ := strings.Cut(header, ":")
		w.Header().Add(name, value)
	}
	switch {
	case strings.HasSuffix(r.URL.Path, "/socket"):
		echo(w, r)
		return
	case strings.HasSuffix(r.URL.Path, "/events"):
		o.stream(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	if size, err := strconv.Atoi(query.Get("size")); err == nil {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(strings.Repeat("x", size)))
		return
	}
	if status, err := strconv.Atoi(query.Get("status")); err == nil {
		w.WriteHeader(status)
	}
	_ = json.NewEncoder(w).Encode(seen{o.name, r.Method, r.Host, r.RequestURI, digest(body), r.Header})
}

func echo(w http.ResponseWriter, r *http.Request) {
	socket, err := new(websocket.Upgrader).Upgrade(w, r, http.Header{"Seen-User": r.Header["X-User"]})
	if err != nil {
		return
	}
	defer socket.Close()
	for {
		kind, message, err := socket.ReadMessage()
		if err != nil || socket.WriteMessage(kind, message) != nil {
			return
		}
	}
}

func (o *origin) stream(w http.ResponseWriter, r *http.Request) {
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	for {
		_ = http.NewResponseController(w).Flush()
		select {
		case event := <-o.events:
			fmt.Fprintln(w, event)
		case <-r.Context().Done():
			return
		}
	}
}

// with returns a path whose answer will have these headers.
func with(path string, headers ...string) string {
	return path + "?" + url.Values{"h": headers}.Encode()
}

const (
	forAnHour = "Cache-Control:max-age=3600"
	public    = "Cache-Control:public, max-age=3600"
)

// tokens is a token service. It accepts "Bearer good-USER", answers "Bearer status-N" with that
// status, and refuses the rest.
type tokens struct {
	*httptest.Server
	asked tally // by token
	// gate, while locked, holds every answer back.
	gate sync.RWMutex
}

func newTokens(t *testing.T) *tokens {
	s := &tokens{}
	s.Server = serve(t, func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		s.asked.add(token)
		s.gate.RLock()
		defer s.gate.RUnlock()
		for name := range r.Header {
			if name != "Authorization" && name != "User-Agent" {
				t.Errorf("the token service saw %s, on which verdicts are not keyed", name)
			}
		}
		if r.Method != http.MethodGet || r.ContentLength != 0 {
			t.Errorf("the token service got a %s of %d bytes", r.Method, r.ContentLength)
		}
		w.Header().Set("Cache-Control", "max-age=3600")
		kind, rest, _ := strings.Cut(token, "-")
		switch kind {
		case "good":
			w.Header().Set("X-User", rest)
			w.Header().Set("X-Internal", "not to be copied")
		case "status":
			status, _ := strconv.Atoi(rest)
			w.Header().Set("X-User", "nobody")
			w.Header().Set("Location", "/")
			w.WriteHeader(status)
		case "garbled":
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintf(conn, "%s\r\n\r\n", token)
			_ = conn.Close()
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="test"`)
			http.Error(w, "who are you?", http.StatusUnauthorized)
		}
	})
	return s
}

// auth is a route's field for this service.
func (s *tokens) auth(cacheFor string) string {
	return fmt.Sprintf(`auth: {url: "%s/check", copyHeaders: [X-User, X-Role], cacheFor: %s}`, s.URL, cacheFor)
}

func bearer(token string) string { return "Authorization: Bearer " + token }

// route is an item of spec.http.routes. Each of more is a further origin's URL, or a field.
func route(address, first string, more ...string) string {
	host, prefix, _ := strings.Cut(address, "/")
	origins, fields := fmt.Sprintf("{url: %q}", first), ""
	for _, item := range more {
		if strings.HasPrefix(item, "http") {
			origins += fmt.Sprintf(", {url: %q}", item)
		} else {
			fields += ", " + item
		}
	}
	return fmt.Sprintf("  - {host: %q, pathPrefix: %q, origins: [%s]%s}\n", host, "/"+prefix, origins, fields)
}

func spec(routes ...string) string {
	return "storage: {memory: 64Mi}\nhttp:\n  routes:\n" + strings.Join(routes, "")
}

// gateway is a running one. Its methods take the test, so that subtests can share it.
type gateway struct{ *harness.Cache }

func start(t *testing.T, routes ...string) gateway { return gateway{harness.Start(t, spec(routes...))} }

// connection sends requests exactly as they are spelt.
type connection struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

func (g gateway) connect(t *testing.T) *connection {
	t.Helper()
	return g.connectFrom(t, "")
}

// connectFrom binds the source address, unless it is empty.
func (g gateway) connectFrom(t *testing.T, source string) *connection {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
	conn, err := dialer.DialContext(t.Context(), "tcp", g.Addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(harness.Patience))
	return &connection{conn, t, bufio.NewReader(conn)}
}

// request is the text of a request for HOST/PATH.
func request(method, address, body string, headers ...string) string {
	host, path, _ := strings.Cut(address, "/")
	lines := append([]string{method + " /" + path + " HTTP/1.1", "Host: " + host}, headers...)
	if body != "" && !strings.Contains(strings.Join(headers, ""), "chunked") {
		lines = append(lines, "Content-Length: "+strconv.Itoa(len(body)))
	}
	return strings.Join(lines, "\r\n") + "\r\n\r\n" + body
}

// begin sends a request, and returns once the answer's headers have come.
func (c *connection) begin(text string) *http.Response {
	c.t.Helper()
	go func() { _, _ = io.WriteString(c, text) }()
	method, _, _ := strings.Cut(text, " ")
	response, err := http.ReadResponse(c.reader, &http.Request{Method: method})
	if err != nil {
		c.t.Fatalf("%.100q: %v", text, err)
	}
	return response
}

type answer struct{ harness.Answer }

func (c *connection) send(text string) answer {
	c.t.Helper()
	response := c.begin(text)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Fatalf("%.100q: after %d bytes: %v", text, len(body), err)
	}
	for name, values := range response.Header {
		if strings.Contains(fmt.Sprint(name, values), "Cacheproxy") {
			c.t.Errorf("%.100q: the client was shown %s: %s", text, name, values)
		}
	}
	return answer{harness.Answer{Status: response.StatusCode, Header: response.Header, Body: body}}
}

func (g gateway) do(t *testing.T, method, address, body string, headers ...string) answer {
	t.Helper()
	c := g.connect(t)
	defer c.Close()
	return c.send(request(method, address, body, headers...))
}

func (g gateway) get(t *testing.T, address string, headers ...string) answer {
	t.Helper()
	return g.do(t, http.MethodGet, address, "", headers...)
}

// seen is empty if no origin made the answer.
func (a answer) seen() (s seen) {
	_ = json.Unmarshal(a.Body, &s)
	return s
}

func (a answer) String() string { return fmt.Sprintf("%d %v %.400s", a.Status, a.Header, a.Body) }

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// status is the part of /status that these tests read.
type status struct {
	Traffic  map[string]struct{ Hits, Requests int }
	Refusals map[string]int
	Gateway  struct{ Routes, Streams, MaxStreams, TokenErrors int }

	Certificates []struct{ Secret, Error string }
}

func (g gateway) status(t *testing.T) (s status) {
	t.Helper()
	if err := json.Unmarshal(g.Admin("/status").Body, &s); err != nil {
		t.Fatal(err)
	}
	return s
}
