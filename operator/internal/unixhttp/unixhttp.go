// Package unixhttp speaks HTTP over Unix sockets.
package unixhttp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"time"
)

// maxPath is the longest path that a Unix socket can have.
const maxPath = 107

// Transport sends every request to the socket at path.
func Transport(path string) *http.Transport {
	return &http.Transport{
		DisableCompression:  true,
		MaxIdleConnsPerHost: 64,
		// Sooner than a server would close them, which could meet a request on its way.
		IdleConnTimeout: 4 * time.Second,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "unix", path)
		},
	}
}

// Serve answers on a socket at path that only this user can reach, until the server is closed. It
// replaces a socket that a killed process left there.
func Serve(path string, handler http.Handler) (*http.Server, error) {
	if len(path) > maxPath {
		return nil, fmt.Errorf("the socket %s is over the limit of %d bytes: choose a shorter --state-dir", path, maxPath)
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	// Closing is asynchronous, and must not remove a successor's socket.
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	server := &http.Server{Handler: handler, ConnContext: withConn}
	go func() { _ = server.Serve(lingeringListener{listener}) }()
	return server, nil
}
