package tlsfront

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strings"
	"time"

	"github.com/pires/go-proxyproto"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

// writeTimeout is how long a client may read nothing of an answer that is waiting for it.
const writeTimeout = time.Minute

// quiet drops net/http's reports of failed handshakes and of clients that went away.
var quiet = log.New(io.Discard, "", 0)

// newProxy returns a proxy to the engine's socket. A connection there begins with a PROXY header,
// and so belongs to one client address, which stands in the place of the URL's host.
func newProxy(socket string, draining func() bool) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		BufferPool: unixhttp.Buffers,
		ErrorLog:   quiet,
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, _, client string) (net.Conn, error) {
				return dialAs(ctx, socket, client)
			},
			DisableCompression:  true,
			MaxIdleConns:        512,
			MaxIdleConnsPerHost: 256,
			// Less than the engine's own, so that it never closes a connection under a request.
			IdleConnTimeout:        4 * time.Second,
			MaxResponseHeaderBytes: 2 * plan.MaxGatewayResponseHeaders,
		},
		Rewrite: func(r *httputil.ProxyRequest) {
			client, _, _ := net.SplitHostPort(r.In.RemoteAddr)
			client, _, _ = strings.Cut(client, "%")
			uri := r.In.RequestURI
			if !strings.HasPrefix(uri, "/") {
				uri = r.In.URL.RequestURI()
			}
			r.Out.URL = unixhttp.Target(net.JoinHostPort(client, "443"), r.In.Host, uri)
			// ReverseProxy removes these, and the engine decides whether their sender is trusted.
			for _, name := range []string{"X-Forwarded-For", "X-Forwarded-Proto"} {
				r.Out.Header[name] = r.In.Header[name]
			}
			r.Out.Header.Del("Expect")
			r.Out.Trailer = nil
		},
		ModifyResponse: func(answer *http.Response) error {
			// Over HTTP/2, net/http turns this into GOAWAY. The proxy has removed the engine's own by now.
			if draining() && answer.StatusCode != http.StatusSwitchingProtocols {
				answer.Header.Set("Connection", "close")
			}
			return nil
		},
		// The engine closes a connection on purpose, to send a client to its next proxy.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
}

func dialAs(ctx context.Context, socket, client string) (net.Conn, error) {
	address, err := netip.ParseAddrPort(client)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	source := net.TCPAddrFromAddrPort(address)
	destination := &net.TCPAddr{IP: make(net.IP, len(source.IP)), Port: plan.TLSPort}
	if _, err := proxyproto.HeaderProxyFromAddrs(2, source, destination).WriteTo(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// impatientWriter gives up on a client that has stopped reading, but not on an answer that is idle.
type impatientWriter struct {
	http.ResponseWriter
	controller *http.ResponseController
}

func (w impatientWriter) Write(body []byte) (n int, err error) {
	w.bounded(func() { n, err = w.ResponseWriter.Write(body) })
	return n, err
}

// FlushError is what http.ResponseController calls.
func (w impatientWriter) FlushError() (err error) {
	w.bounded(func() { err = w.controller.Flush() })
	return err
}

func (w impatientWriter) bounded(write func()) {
	_ = w.controller.SetWriteDeadline(time.Now().Add(writeTimeout))
	write()
	_ = w.controller.SetWriteDeadline(time.Time{})
}

func (w impatientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
