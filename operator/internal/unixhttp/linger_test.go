package unixhttp

import (
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAPeerMayWriteAfterTheLastAnswerButNotForEver(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	server, err := Serve(path, http.NotFoundHandler())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	conn, err := net.Dial("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	start := time.Now()
	_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n")
	if answer, err := io.ReadAll(conn); err != nil || !strings.HasPrefix(string(answer), "HTTP/1.1 404") {
		t.Fatalf("%v: %q", err, answer)
	}
	for ; err == nil && time.Since(start) < time.Minute; time.Sleep(10 * time.Millisecond) {
		_, err = io.WriteString(conn, "more")
	}
	if err == nil || time.Since(start) < linger {
		t.Errorf("after %v: %v", time.Since(start), err)
	}
}
