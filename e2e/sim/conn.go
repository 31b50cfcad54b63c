package sim

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

// The silence after which the real clients give up on a proxy.
const (
	CVMFSPatience    = 5 * time.Second
	FrontierPatience = 10 * time.Second

	connectPatience = 5 * time.Second
)

// ErrNoConnection means that the proxy refused a connection, or took none in time.
var ErrNoConnection = errors.New("no connection")

// Conn asks a proxy over one kept-alive connection, in the words of the real clients. Unlike
// net/http's client it speaks HTTP/1.0 for Frontier, and never repeats a request.
type Conn struct {
	// Proxy is the host and port. Close before changing it.
	Proxy string
	// Patience is the longest silence.
	Patience time.Duration

	conn   net.Conn
	reader *bufio.Reader
}

// Open reports whether the next request will reuse a connection.
func (c *Conn) Open() bool { return c.conn != nil }

// Close closes the connection. The next request opens another.
func (c *Conn) Close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// Get asks for a path on a server. Directives are added to Cache-Control. The caller reads the body
// to its end, and calls Close after an error or a response that closes.
func (c *Conn) Get(server, path string, directives ...string) (*http.Response, error) {
	if c.conn == nil {
		conn, err := net.DialTimeout("tcp", c.Proxy, connectPatience)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoConnection, err)
		}
		c.conn, c.reader = conn, bufio.NewReader(impatient{c})
	}
	rest := "HTTP/1.1\r\n"
	if !strings.HasPrefix(path, "/cvmfs/") {
		rest = "HTTP/1.0\r\nX-Frontier-Id: " + FrontierID + "\r\nConnection: keep-alive\r\n"
		directives = append([]string{"max-stale=1"}, directives...)
	}
	if len(directives) > 0 {
		rest += "Cache-Control: " + strings.Join(directives, ",") + "\r\n"
	}
	if _, err := fmt.Fprintf(c.conn, "GET http://%s%s %sHost: %[1]s\r\n\r\n", server, path, rest); err != nil {
		return nil, err
	}
	return http.ReadResponse(c.reader, nil)
}

// impatient reads a connection, and fails on silence.
type impatient struct{ *Conn }

func (i impatient) Read(p []byte) (int, error) {
	if i.conn == nil {
		return 0, net.ErrClosed
	}
	if err := i.conn.SetReadDeadline(time.Now().Add(i.Patience)); err != nil {
		return 0, err
	}
	return i.conn.Read(p)
}
