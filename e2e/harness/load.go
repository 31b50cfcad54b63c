package harness

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

var seeds atomic.Uint64

// AddObjects publishes new objects of one size.
func AddObjects(origin *sim.Stratum1, count int, size int64) []sim.Object {
	objects := make([]sim.Object, count)
	for i := range objects {
		objects[i] = sim.NewObject(seeds.Add(1), size, sim.SHA1)
	}
	origin.Add(objects...)
	return objects
}

// read fetches an object and checks it, without holding it.
func read(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	_, err = sim.Verify(url, response.Body)
	return err
}

// ReadAll has some clients read and check each object once.
func ReadAll(t *testing.T, cache *Cache, objects []sim.Object, clients int) {
	t.Helper()
	client := NewClient("", nil)
	defer client.CloseIdleConnections()
	var next atomic.Int64
	var readers sync.WaitGroup
	for range clients {
		readers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(objects)) && !t.Failed(); i = next.Add(1) - 1 {
				if err := read(t.Context(), client, cache.URL+objects[i].Path); err != nil {
					t.Errorf("an object of %d bytes: %v", objects[i].Size, err)
				}
			}
		})
	}
	readers.Wait()
}

// KeepReading reads the real repository until stop is called, and fails the test on any failed read.
func KeepReading(t *testing.T, cache *Cache) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			client := NewClient("", nil)
			defer client.CloseIdleConnections()
			objects := sim.Objects()
			for i := 0; ctx.Err() == nil; i++ {
				if err := read(t.Context(), client, cache.URL+objects[i%len(objects)]); err != nil {
					t.Errorf("a read failed: %v", err)
					return
				}
				time.Sleep(5 * time.Millisecond)
			}
		})
	}
	return func() {
		cancel()
		readers.Wait()
	}
}

// Connection is a client's socket, for requests that net/http would not send or would retry.
type Connection struct {
	net.Conn
	Answers *bufio.Reader
}

// Dial connects from a loopback address, unless that is empty.
func Dial(t *testing.T, from, address string) Connection {
	t.Helper()
	conn, err := dialerFrom(from).DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(3 * Patience))
	return Connection{conn, bufio.NewReaderSize(conn, 512)}
}

// Send asks for a path.
func (c Connection) Send(path string) error {
	_, err := io.WriteString(c, "GET "+path+" HTTP/1.1\r\nHost: cache\r\n\r\n")
	return err
}

// Receive reads one answer.
func (c Connection) Receive() (Answer, error) {
	response, err := http.ReadResponse(c.Answers, nil)
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Answer{Status: response.StatusCode, Header: response.Header, Body: body}, err
}
