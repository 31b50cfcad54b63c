package gateway

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

// secured is a cache with TLS, and a client that trusts the certificates that it started with.
type secured struct {
	gateway
	tlsAddr, secrets string
	roots            *x509.CertPool
	client           *http.Client
}

func secretOf(name string) string { return strings.ReplaceAll(name, "*", "any") }

func tlsBlock(names ...string) string {
	return "\ntls: {certificates: [{name: " + secretOf(strings.Join(names, "}, {name: ")) + "}]}\n"
}

func startTLS(t *testing.T, spec string, names ...string) secured {
	g := secured{gateway: gateway{harness.New(t, spec+tlsBlock(names...))}, secrets: t.TempDir(), roots: x509.NewCertPool()}
	g.tlsAddr = g.Host + ":28443"
	g.Args = append(g.Args, "--tls-listen", g.tlsAddr, "--secrets-dir", g.secrets, "--drain-delay", "1s")
	for _, name := range names {
		g.roots.AddCert(g.issue(t, name, time.Hour))
	}
	g.client = g.clientFrom(t, "127.0.0.1", names[0], true)
	g.Start()
	return g
}

// issue writes a new certificate into a name's Secret.
func (g secured) issue(t *testing.T, name string, life time.Duration) *x509.Certificate {
	t.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{DNSNames: []string{name}, NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(life)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		t.Fatal(err)
	}
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	g.put(t, name, "tls.key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	g.put(t, name, "tls.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	certificate, _ := x509.ParseCertificate(der)
	return certificate
}

func (g secured) put(t *testing.T, name, file string, content []byte) {
	t.Helper()
	dir := filepath.Join(g.secrets, secretOf(name))
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, file), content, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func (g secured) config(name string) *tls.Config {
	return &tls.Config{ServerName: name, RootCAs: g.roots}
}

func (g secured) clientFrom(t *testing.T, address, name string, http2 bool) *http.Client {
	client := harness.NewClient(address, nil)
	transport := client.Transport.(*http.Transport)
	transport.TLSClientConfig, transport.ForceAttemptHTTP2 = g.config(name), http2
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func (g secured) open(t *testing.T, url, host string) *http.Response {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	request.Host = host
	response, err := g.client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func (g secured) fetch(t *testing.T, client *http.Client, path string, headers ...string) answer {
	t.Helper()
	got, err := harness.Fetch(t.Context(), client, "https://"+g.tlsAddr+path, append(headers, "Host: www.test")...)
	if err != nil {
		t.Fatal(err)
	}
	return answer{got}
}

// shown is the certificate that a new client gets, whether it would trust it or not.
func (g secured) shown(t *testing.T, name string, version uint16) (*x509.Certificate, error) {
	dialer := tls.Dialer{Config: &tls.Config{ServerName: name, InsecureSkipVerify: true, MinVersion: version, MaxVersion: version}}
	conn, err := dialer.DialContext(t.Context(), "tcp", g.tlsAddr)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0], nil
}

func TestTLS(t *testing.T) {
	t.Parallel()
	o, service := newOrigin(t, "a"), newTokens(t)
	base := spec(route("www.test", o.URL), route("www.test/api", o.URL, service.auth("1h"))) +
		`access: {clients: [127.0.0.0/8, "!127.0.0.66", 192.0.2.1]}` + "\nexpose: {type: LoadBalancer, proxyProtocol: {from: [127.0.0.77]}}"
	names := []string{"www.test", "*.apps.test", "one.apps.test"}
	g := startTLS(t, base, names...)

	t.Run("the certificate is chosen by SNI", func(t *testing.T) {
		for name, want := range map[string]string{"www.test": "www.test", "x.apps.test": "*.apps.test", "ONE.apps.test": "one.apps.test", "other.test": "www.test", "": "www.test"} {
			if got, err := g.shown(t, name, 0); err != nil || got.DNSNames[0] != want {
				t.Errorf("%q: %v, want %s", name, err, want)
			}
		}
	})
	t.Run("versions before 1.2 are refused", func(t *testing.T) {
		for version, works := range map[uint16]bool{tls.VersionTLS10: false, tls.VersionTLS11: false, tls.VersionTLS12: true, tls.VersionTLS13: true} {
			_, err := g.shown(t, "www.test", version)
			expect(t, tls.VersionName(version), err == nil, works)
		}
	})
	t.Run("the ACL and the origin see the real client", func(t *testing.T) {
		for _, http2 := range []bool{false, true} {
			got := g.fetch(t, g.clientFrom(t, "127.0.0.55", "www.test", http2), "//a%2Fb?c;d", "X-Forwarded-For: forged").seen()
			expect(t, "seen", fmt.Sprint(got.URI, got.Header["X-Forwarded-For"], got.Header["X-Forwarded-Proto"]), "//a%2Fb?c;d[127.0.0.55] [https]")
			expect(t, "denied", g.fetch(t, g.clientFrom(t, "127.0.0.66", "www.test", http2), "/").Status, http.StatusForbidden)
		}
	})
	t.Run("only a listed load balancer may name the client", func(t *testing.T) {
		for _, c := range []struct {
			sender, client string
			want           int
		}{{"127.0.0.77", "192.0.2.1", 200}, {"127.0.0.77", "192.0.2.2", 403}, {"127.0.0.66", "192.0.2.1", 0}} {
			client := g.clientFrom(t, c.sender, "www.test", true)
			transport := client.Transport.(*http.Transport)
			dial := transport.DialContext
			transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := dial(ctx, network, address)
				if err == nil {
					_, err = fmt.Fprintf(conn, "PROXY TCP4 %s 192.0.2.100 1234 443\r\n", c.client)
				}
				return conn, err
			}
			got, _ := harness.Fetch(t.Context(), client, "https://"+g.tlsAddr, "Host: www.test")
			expect(t, c.sender+" for "+c.client, got.Status, c.want)
		}
	})
	t.Run("HTTP/2 carries bodies, checks and events", func(t *testing.T) {
		for _, kind := range kinds[2:] {
			request, _ := http.NewRequestWithContext(t.Context(), kind.method, "https://"+g.tlsAddr+"/api", strings.NewReader(kind.body))
			request.Host, request.Header = "www.test", http.Header{"Authorization": {"Bearer good-ann"}}
			response, err := g.client.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			body, _ := io.ReadAll(response.Body)
			_ = response.Body.Close()
			expect(t, kind.method, response.Proto+answer{harness.Answer{Body: body}}.seen().Body, "HTTP/2.0"+digest([]byte(kind.body)))
		}
		expect(t, "no token", g.fetch(t, g.client, "/api").Status, http.StatusUnauthorized)
		events := g.open(t, "https://"+g.tlsAddr+"/events", "www.test")
		defer events.Body.Close()
		expectEvent(t, o, bufio.NewReader(events.Body), "data: 1")
	})
	t.Run("HTTP and HTTPS do not share pages", func(t *testing.T) {
		path := with("/scheme", forAnHour)
		expect(t, "http", g.get(t, "www.test"+path, "X-Forwarded-Proto: https").seen().Header.Get("X-Forwarded-Proto"), "http")
		expect(t, "https", g.fetch(t, g.client, path).seen().Header.Get("X-Forwarded-Proto"), "https")
	})
	t.Run("renewal drops no connection, and a bad certificate changes nothing", func(t *testing.T) {
		socket, _ := openSocket(t, &websocket.Dialer{TLSClientConfig: g.config("www.test")}, "wss://"+g.tlsAddr, "www.test", "")
		g.fetch(t, g.client, "/")
		renewed := g.issue(t, "www.test", time.Hour)
		inUse := func() bool {
			got, err := g.shown(t, "www.test", 0)
			return err == nil && got.Equal(renewed)
		}
		harness.Eventually(t, "the new certificate is in use", inUse)
		// The client does not trust the new one, so this is its old connection.
		expect(t, "status", g.fetch(t, g.client, "/").Status, http.StatusOK)

		other, _ := os.ReadFile(filepath.Join(g.secrets, "one.apps.test", "tls.crt"))
		for _, bad := range []struct {
			spoil func()
			want  string
		}{
			{func() { g.put(t, "www.test", "tls.crt", other) }, "does not match"},
			{func() { g.issue(t, "www.test", -time.Hour) }, "expired"},
			{func() { g.put(t, "www.test", "tls.crt", []byte("rubbish")) }, "PEM"},
			{func() { _ = os.RemoveAll(filepath.Join(g.secrets, "www.test")) }, "no such file"},
		} {
			bad.spoil()
			harness.Eventually(t, "/status and the log say: "+bad.want, func() bool {
				return strings.Contains(g.status(t).Certificates[0].Error, bad.want) && strings.Contains(g.Log(), bad.want)
			})
			expect(t, bad.want+": the old one is in use", inUse(), true)
		}
		g.Apply(base + tlsBlock(names[:2]...))
		expect(t, "after another edit", inUse(), true)
		renewed = g.issue(t, "www.test", time.Hour)
		harness.Eventually(t, "it is mended", func() bool { return inUse() && g.status(t).Certificates[0].Error == "" })
		expectEcho(t, socket, "still there")
	})
	t.Run("TLS is turned off and on live", func(t *testing.T) {
		g.Apply(base)
		if _, err := g.shown(t, "www.test", 0); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Error(err)
		}
		if refusal := g.Try(base + tlsBlock("absent")); !strings.Contains(refusal, "spec.tls.certificates[0]: the Secret absent") {
			t.Error(refusal)
		}
		g.Apply(base + tlsBlock("one.apps.test"))
		expect(t, "status", g.fetch(t, g.clientFrom(t, "127.0.0.1", "one.apps.test", true), "/").Status, http.StatusOK)
	})
}

func TestASiteCacheServesTLSAndDrainsIt(t *testing.T) {
	t.Parallel()
	begun, release := make(chan struct{}), make(chan struct{})
	stratum1 := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/slow") {
			fmt.Fprint(w, "begun")
			close(begun)
			for waiting := true; waiting; {
				fmt.Fprint(w, ".")
				_ = http.NewResponseController(w).Flush()
				select {
				case <-release:
					waiting = false
				case <-time.After(50 * time.Millisecond):
				}
			}
		}
		fmt.Fprint(w, "content")
	})
	g := startTLS(t, fmt.Sprintf("storage: {memory: 64Mi}\ncvmfs: {origins: [{url: %q}]}\n", stratum1.URL)+`access: {clients: [127.0.0.0/8, "!127.0.0.66"]}`, "www.test")
	const repository = "/cvmfs/test.example.org/"
	expect(t, "body", string(g.fetch(t, g.client, repository+"file").Body), "content")
	expect(t, "denied", g.fetch(t, g.clientFrom(t, "127.0.0.66", "www.test", true), repository+"file").Status, http.StatusForbidden)

	slow := make(chan string)
	go func() {
		got, err := harness.Fetch(t.Context(), g.client, "https://"+g.tlsAddr+repository+"slow")
		slow <- fmt.Sprint(strings.ReplaceAll(string(got.Body), ".", ""), " ", err)
	}()
	<-begun
	g.Signal(syscall.SIGTERM)
	g.client = g.clientFrom(t, "127.0.0.1", "www.test", false)
	harness.Eventually(t, "clients are told to reconnect", func() bool {
		response := g.open(t, "https://"+g.tlsAddr+"/refused", "www.test")
		defer response.Body.Close()
		return response.Close
	})
	time.Sleep(1500 * time.Millisecond)
	close(release)
	expect(t, "the transfer", <-slow, "beguncontent <nil>")
	expect(t, "exit code", g.Wait(), 0)
}
