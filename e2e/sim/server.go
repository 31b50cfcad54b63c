package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

// T is the part of testing.TB that this package uses, so that programs need not link testing.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Server serves a handler on a TCP address that it can leave and come back to.
type Server struct {
	// Addr is the host and port, and URL is http:// and Addr.
	Addr, URL string
	handler   http.Handler
	server    *http.Server
}

// Listen serves a handler at an address, whose port may be 0.
func Listen(address string, handler http.Handler) (*Server, error) {
	s := &Server{Addr: address, handler: handler}
	return s, s.Restart()
}

// Start serves a handler until the test ends. It takes a loopback address of its own, so that no
// other server gets its port while it is stopped.
func Start(t T, handler http.Handler) *Server {
	t.Helper()
	return StartAt(t, fmt.Sprintf("127.%d.%d.%d:0", 1+rand.IntN(250), rand.IntN(256), 1+rand.IntN(250)), handler)
}

// StartAt is Start at a given address.
func StartAt(t T, address string, handler http.Handler) *Server {
	t.Helper()
	s, err := Listen(address, handler)
	if err != nil {
		t.Fatalf("simulated origin: %v", err)
	}
	t.Cleanup(s.Stop)
	return s
}

// Stop closes every connection and refuses new ones.
func (s *Server) Stop() { _ = s.server.Close() }

// Restart serves again, at the same address, after Stop.
func (s *Server) Restart() error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", s.Addr)
	if err != nil {
		return err
	}
	s.Addr = listener.Addr().String()
	s.URL = "http://" + s.Addr
	server := &http.Server{Handler: s.handler, ReadHeaderTimeout: time.Minute}
	s.server = server
	go func() { _ = server.Serve(listener) }()
	return nil
}
