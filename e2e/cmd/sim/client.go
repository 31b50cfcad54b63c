package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// workload is what a job reads of one service, and how it checks each answer.
type workload struct {
	noun   string
	paths  []string
	header http.Header
	verify func(path string, body []byte) error
}

var workloads = map[string]workload{
	"cvmfs":     objects(sim.Objects()),
	"generated": objects(pathsOf(generated)),
	"frontier": {
		noun:   "queries",
		paths:  queries(50),
		header: http.Header{"X-Frontier-Id": {sim.FrontierID}, "Cache-Control": {"max-stale=1"}},
		verify: func(path string, body []byte) error { return sim.VerifyAnswer(path, 1, body) },
	},
}

// generated are CVMFS objects beside the real repository's, for a load that must leave those alone.
var generated = func() []sim.Object {
	objects := make([]sim.Object, 50)
	for i := range objects {
		objects[i] = sim.NewObject(uint64(i), int64(1000*(i+1)), sim.SHA1)
	}
	return objects
}()

func pathsOf(objects []sim.Object) (paths []string) {
	for _, object := range objects {
		paths = append(paths, object.Path)
	}
	return paths
}

func objects(paths []string) workload {
	return workload{noun: "objects", paths: paths, header: http.Header{}, verify: func(path string, body []byte) error {
		_, err := sim.Verify(path, bytes.NewReader(body))
		return err
	}}
}

func queries(count int) []string {
	paths := make([]string, count)
	for i := range paths {
		paths[i] = sim.SizedQuery("conditions"+strconv.Itoa(i), 1000*(i+1))
	}
	return paths
}

// client reads a workload through a cache, as its proxy.
type client struct {
	workload
	address string
	http    *http.Client
}

func newClient(name, cache string, keepAlive bool) (*client, error) {
	work, ok := workloads[name]
	if !ok {
		return nil, fmt.Errorf("unknown workload %q: want cvmfs, generated or frontier", name)
	}
	proxy, err := url.Parse(cache)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy:               http.ProxyURL(proxy),
		DisableKeepAlives:   !keepAlive,
		DisableCompression:  true,
		MaxIdleConnsPerHost: readers,
	}
	return &client{work, proxy.Host, &http.Client{Transport: transport, Timeout: 30 * time.Second}}, nil
}

// awaitCache waits for the cache's port, since a new Service takes a moment to reach every node.
func (c *client) awaitCache(ctx context.Context) error {
	dialer := net.Dialer{Timeout: time.Second}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		conn, err := dialer.DialContext(ctx, "tcp", c.address)
		if err == nil {
			return conn.Close()
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// read fetches and checks one answer.
func (c *client) read(ctx context.Context, path string) (size int, hit bool, err error) {
	// The cache asks its own origins, whichever server a client names.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://server.example.org:8000"+path, nil)
	if err != nil {
		return 0, false, err
	}
	request.Header = c.header
	response, err := c.http.Do(request)
	if err != nil {
		return 0, false, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, false, fmt.Errorf("%s: %w", path, err)
	}
	if response.StatusCode != http.StatusOK {
		return 0, false, fmt.Errorf("%s: %s", path, response.Status)
	}
	return len(body), strings.HasSuffix(response.Header.Get("Cache-Status"), "; hit"), c.verify(path, body)
}
