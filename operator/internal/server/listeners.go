package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"golang.org/x/net/netutil"

	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

// maxAdminConnections keeps a flood on the admin port from using the cache's memory and descriptors.
const maxAdminConnections = 512

// listen opens the control socket, and the admin and peer ports.
func (s *server) listen() (closeAll func(), err error) {
	control, err := unixhttp.Serve(filepath.Join(s.StateDir, "control.sock"), s.controlHandler())
	if err != nil {
		return nil, err
	}
	servers := []*http.Server{control}
	closeAll = func() {
		for _, server := range servers {
			_ = server.Close()
		}
	}
	for _, port := range []struct {
		flag, address string
		handler       http.Handler
		connections   int
		writeTimeout  time.Duration
	}{
		{"--admin-listen", s.AdminListen, s.adminHandler(), maxAdminConnections, 30 * time.Second},
		{"--peer-listen", s.PeerListen, s.group.Port(s.monitor.PeerHandler()), maxAdminConnections + 4*s.applied.Load().plan.Sizing.Fetches, 0},
	} {
		if port.address == "" {
			continue
		}
		listener, err := (&net.ListenConfig{}).Listen(context.Background(), "tcp", port.address)
		if err != nil {
			closeAll()
			return nil, fmt.Errorf("%s: %w", port.flag, err)
		}
		server := &http.Server{
			Handler: port.handler, MaxHeaderBytes: 16 << 10,
			ReadHeaderTimeout: 5 * time.Second, WriteTimeout: port.writeTimeout, IdleTimeout: 30 * time.Second,
		}
		servers = append(servers, server)
		go func() { _ = server.Serve(netutil.LimitListener(listener, port.connections)) }()
	}
	return closeAll, nil
}

// adminHandler only reads.
func (s *server) adminHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /livez", probeHandler(s.live))
	mux.Handle("GET /readyz", probeHandler(s.ready))
	mux.Handle("GET /metrics", s.monitor.MetricsHandler())
	mux.Handle("GET /status", s.monitor.StatusHandler())
	return mux
}

func probeHandler(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}
