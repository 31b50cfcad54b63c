package unixhttp

import (
	"io"
	"net"
	"time"
)

// linger is how long a closed connection goes on taking what its peer sends.
const linger = 2 * time.Second

// lingeringListener's connections close in two steps. When Varnish pipes a client, it writes whatever
// followed the request before it reads, and drops the answer unread if that write fails.
type lingeringListener struct{ *net.UnixListener }

func (l lingeringListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptUnix()
	if err != nil {
		return nil, err
	}
	return lingeringConn{conn}, nil
}

type lingeringConn struct{ *net.UnixConn }

func (c lingeringConn) Close() error {
	_ = c.SetReadDeadline(time.Now().Add(linger))
	go func() {
		_, _ = io.Copy(io.Discard, c.UnixConn)
		_ = c.UnixConn.Close()
	}()
	return c.CloseWrite()
}
