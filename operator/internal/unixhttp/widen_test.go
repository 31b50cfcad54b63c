package unixhttp

import (
	"net/http"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestASocketIsWidenedForOneAnswer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	server, err := Serve(path, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		raw, _ := r.Context().Value(connKey{}).(lingeringConn).SyscallConn()
		size := func() (bytes int) {
			_ = raw.Control(func(fd uintptr) { bytes, _ = unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_SNDBUF) })
			return bytes
		}
		usual := size()
		narrow := Widen(r, 2*usual)
		wide := size()
		if narrow(); wide != 2*usual || size() != usual {
			t.Errorf("from %d to %d and back to %d", usual, wide, size())
		}
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://socket/", nil)
	answer, err := Transport(path).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	_ = answer.Body.Close()
}
