package gateway

import (
	"bufio"
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

var idle = flag.Duration("idle", time.Second, "how long streams are left idle")

// openSocket returns nil, and the status if there was one, when the upgrade fails.
func openSocket(t *testing.T, dialer *websocket.Dialer, url, host, token string) (*websocket.Conn, int) {
	t.Helper()
	socket, response, err := dialer.DialContext(t.Context(), url+"/socket", http.Header{"Host": {host}, "Authorization": {"Bearer " + token}, "X-User": {"root"}})
	if response == nil {
		return nil, 0
	}
	defer response.Body.Close()
	if err != nil {
		return nil, response.StatusCode
	}
	t.Cleanup(func() { _ = socket.Close() })
	if token != "" {
		expect(t, "the user that the origin saw", "good-"+response.Header.Get("Seen-User"), token)
	}
	return socket, response.StatusCode
}

func expectEcho(t *testing.T, socket *websocket.Conn, message string) {
	t.Helper()
	if socket == nil {
		t.Fatal("the WebSocket did not open")
	}
	_ = socket.SetReadDeadline(time.Now().Add(harness.Patience))
	_ = socket.WriteMessage(websocket.TextMessage, []byte(message))
	if _, got, err := socket.ReadMessage(); string(got) != message {
		t.Fatalf("%s: got %q, %v", message, got, err)
	}
}

// expectEvent has the origin send an event only now, so that no buffer can be hiding it.
func expectEvent(t *testing.T, o *origin, events *bufio.Reader, event string) {
	t.Helper()
	select {
	case o.events <- event:
	case <-time.After(harness.Patience):
		t.Fatal("the origin's stream has ended")
	}
	if line, err := events.ReadString('\n'); line != event+"\n" {
		t.Fatalf("%s: got %q, %v", event, line, err)
	}
}

func TestAWebSocketOutlivesAHundredRouteChanges(t *testing.T) {
	t.Parallel()
	o, service := newOrigin(t, "a"), newTokens(t)
	version := func(n int) string {
		return spec(route("ws.test", o.URL, service.auth("1h"), fmt.Sprintf("timeout: %ds", 100+n)))
	}
	g := gateway{harness.Start(t, version(0))}
	for token, want := range map[string]int{"wrong": 401, "status-500": 502} {
		_, got := openSocket(t, &websocket.Dialer{}, "ws://"+g.Addr, "ws.test", token)
		expect(t, token, got, want)
	}
	socket, _ := openSocket(t, &websocket.Dialer{}, "ws://"+g.Addr, "ws.test", "good-ann")
	for n := range 100 {
		g.Apply(version(n + 1))
		expectEcho(t, socket, strconv.Itoa(n))
	}
}

// With -idle 10m this is the real thing. Without, it shows that they outlive the route's timeout,
// and that the one limit on an idle pipe is far away.
func TestIdleStreamsStayOpen(t *testing.T) {
	t.Parallel()
	plain, secure := newOrigin(t, "a"), newOrigin(t, "b")
	g := startTLS(t, spec(route("www.test", plain.URL, "timeout: 900ms"), route("secure.test", secure.URL, "timeout: 900ms")), "secure.test")
	g.client.Timeout = 0
	var sockets [2]*websocket.Conn
	var streams [2]*http.Response
	// A busy machine can take longer than that timeout to answer at all.
	harness.Eventually(t, "the streams are open", func() bool {
		for i, way := range []struct{ socket, events, host string }{{"ws://" + g.Addr, g.URL, "www.test"}, {"wss://" + g.tlsAddr, "https://" + g.tlsAddr, "secure.test"}} {
			if sockets[i] == nil {
				sockets[i], _ = openSocket(t, &websocket.Dialer{TLSClientConfig: g.config("secure.test")}, way.socket, way.host, "")
			}
			if streams[i] == nil || streams[i].StatusCode != http.StatusOK {
				streams[i] = g.open(t, way.events+"/events", way.host) //nolint:bodyclose // The test's end closes it.
			}
		}
		return sockets[0] != nil && sockets[1] != nil && streams[0].StatusCode+streams[1].StatusCode == 2*http.StatusOK
	})
	time.Sleep(*idle)
	for i, o := range []*origin{plain, secure} {
		expectEcho(t, sockets[i], "still there")
		expectEvent(t, o, bufio.NewReader(streams[i].Body), "data: still there")
	}
	shown := g.RunVarnish("adm", "param.show", "pipe_timeout")
	if seconds, _ := strconv.Atoi(regexp.MustCompile(`Value is: (\d+)`).FindStringSubmatch(shown)[1]); seconds <= 10*60 {
		t.Error(shown)
	}
}

func TestStreams(t *testing.T) {
	t.Parallel()
	o, service := newOrigin(t, "a"), newTokens(t)
	g := start(t, route("www.test", o.URL), route("api.test", o.URL, service.auth("1h")))
	settled := func() {
		harness.Eventually(t, "the streams have ended with their clients", func() bool { return g.status(t).Gateway.Streams == 0 })
	}

	for name, c := range map[string]struct{ method, host, path, body string }{
		"events":            {"GET", "www.test", with("/1/events", public), ""},
		"guarded events":    {"GET", "api.test", "/2/events", ""},
		"events of a POST":  {"POST", "api.test", "/3/events", "prompt"},
		"any other trickle": {"GET", "www.test", with("/4/events", "Content-Type:application/x-ndjson"), ""},
	} {
		t.Run(name+" arrive one by one", func(t *testing.T) {
			own := newOrigin(t, "own")
			g.Apply(spec(route("www.test", own.URL), route("api.test", own.URL, service.auth("1h"))))
			response := g.connect(t).begin(request(c.method, c.host+c.path, c.body, bearer("good-ann"))) //nolint:bodyclose // It has no end.
			events := bufio.NewReader(response.Body)
			for n := range 3 {
				expectEvent(t, own, events, fmt.Sprint("data: ", n))
			}
			expect(t, "requests", own.asked.of(c.path), 1)
		})
	}
	settled()

	t.Run("as many WebSockets as there is room for starve nothing else", func(t *testing.T) {
		g.Apply(spec(route("www.test", o.URL)))
		room := g.status(t).Gateway.MaxStreams
		var last *websocket.Conn
		for range room {
			last, _ = openSocket(t, &websocket.Dialer{}, "ws://"+g.Addr, "www.test", "")
			expectEcho(t, last, "hello")
		}
		if extra, _ := openSocket(t, &websocket.Dialer{}, "ws://"+g.Addr, "www.test", ""); extra != nil {
			t.Errorf("more than %d were let in", room)
		}
		for _, kind := range kinds {
			expect(t, kind.method, g.do(t, kind.method, "www.test/?size=100000", kind.body).Status, http.StatusOK)
		}
		expectEcho(t, last, "still there")
	})
	settled()
}
