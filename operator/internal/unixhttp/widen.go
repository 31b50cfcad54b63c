package unixhttp

import (
	"context"
	"net"
	"net/http"

	"golang.org/x/sys/unix"
)

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// Widen lets up to size bytes of an answer wait in its socket, as far as net.core.wmem_max allows, so
// that writer and reader wake each other less often. After narrow, the next write waits until the
// socket holds no more than usual. Both do nothing to a request that did not come through Serve.
func Widen(r *http.Request, size int) (narrow func()) {
	usual := 0
	conn, ok := r.Context().Value(connKey{}).(lingeringConn)
	if !ok {
		return func() {}
	}
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { usual, _ = unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_SNDBUF) })
	}
	if usual <= 0 || usual >= size {
		return func() {}
	}
	// Linux doubles the size that it is given. A socket that refuses is only slower.
	_ = conn.SetWriteBuffer(size / 2)
	return func() { _ = conn.SetWriteBuffer(usual / 2) }
}
