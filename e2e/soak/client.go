package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// The Cache-Control directives of a refresh.
const (
	hardRefresh = "no-cache"
	softRefresh = "max-age=0"
)

// servers are what the clients name. The cache asks its own origins.
var servers = []string{"one.example.org:8000", "two.example.org:8000"}

// A read is something to ask for, and how to tell a wrong answer.
type read struct {
	path, refresh string
	check         func(answer) error
}

// An answer is a whole one, which the real client would hand on.
type answer struct {
	asked  time.Time
	proxy  string
	header http.Header
	body   []byte
}

// errServer is a failure for which the real clients blame the server, and not the proxy.
var errServer = errors.New("server error")

// A client has two servers, and the cache's addresses as its one group of proxies. It has no backup
// proxy and never goes to a server itself. Its rules are those of cvmfs 2.11's VerifyAndFinalize and
// Frontier 2.10's frontier_postRawData, with their default settings.
type client struct {
	conn          sim.Conn
	proxies       []string
	proxy, server int
	random        *rand.Rand
	// failures are the present read's failed attempts.
	failures []error
}

func (c *client) nextProxy() {
	c.conn.Close()
	c.proxy = (c.proxy + 1) % len(c.proxies)
}

func (c *client) nextServer() { c.server = (c.server + 1) % len(servers) }

// readCVMFS repeats one broken transfer after a pause. Then it tries each proxy for each server.
func (c *client) readCVMFS(r read) (answer, bool) {
	c.conn.Patience = sim.CVMFSPatience
	mayRepeat := r.refresh == ""
	for usedProxies, usedServers := 1, 1; ; {
		a, err := c.attempt(r, c.conn.Open(), func([]byte) error { return nil })
		switch {
		case err == nil:
			return a, true
		case !errors.Is(err, errServer) && mayRepeat:
			mayRepeat = false
			time.Sleep(between(c.random, 0, 2*time.Second))
		case !errors.Is(err, errServer) && usedProxies < len(c.proxies):
			usedProxies++
			c.nextProxy()
		case usedServers < len(servers):
			if !errors.Is(err, errServer) {
				usedProxies = 1
			}
			usedServers++
			c.nextServer()
		default:
			return answer{}, false
		}
	}
}

// readFrontier never pauses. It tries each proxy for each server, but goes straight to the next server
// after a server's error. It never returns to a proxy that took no connection, and gives up if that was the last.
func (c *client) readFrontier(r read) (answer, bool) {
	c.conn.Patience = sim.FrontierPatience
	down := map[int]bool{}
	for range servers {
		var err error
		for range c.proxies {
			if !down[c.proxy] {
				var a answer
				if a, err = c.attempt(r, true, parseFrontier); err == nil {
					return a, true
				}
				if errors.Is(err, errServer) {
					break
				}
				down[c.proxy] = errors.Is(err, sim.ErrNoConnection)
			}
			c.nextProxy()
		}
		if errors.Is(err, sim.ErrNoConnection) {
			break
		}
		c.nextServer()
	}
	return answer{}, false
}

// parseFrontier finds the faults that the Frontier client would: an error in the body, or a missing end.
func parseFrontier(body []byte) error {
	switch {
	case !bytes.HasSuffix(body, []byte("</frontier>\n")):
		return fmt.Errorf("the answer ends after %d bytes", len(body))
	case bytes.Contains(body, []byte("<global_error>")), bytes.Contains(body, []byte(`<quality error="1"`)):
		return fmt.Errorf("%w: in the body", errServer)
	}
	return nil
}

// attempt asks once. If it may reconnect, it asks again when the connection ends before any answer:
// libcurl does so for a reused connection, and the Frontier client for any.
func (c *client) attempt(r read, mayReconnect bool, parse func([]byte) error) (answer, error) {
	a := answer{asked: time.Now(), proxy: c.proxies[c.proxy]}
	response, err := c.ask(r)
	if err != nil && mayReconnect && !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, sim.ErrNoConnection) {
		c.conn.Close()
		response, err = c.ask(r)
	}
	if err == nil {
		defer response.Body.Close()
		a.header = response.Header
		a.body, err = io.ReadAll(response.Body)
	}
	if err != nil || response.Close {
		c.conn.Close()
	}
	switch {
	case err != nil:
	case response.StatusCode == http.StatusNotFound || response.StatusCode >= http.StatusInternalServerError:
		err = fmt.Errorf("%w: %s: %.300q", errServer, response.Status, a.body)
	case response.StatusCode == http.StatusForbidden:
		// The cache has reached no server, which is a failure of the proxy.
		err = fmt.Errorf("%s: %.300q", response.Status, a.body)
	default:
		// No other status than 200 has a reason here, so its body is left to fail the read's check.
		err = parse(a.body)
	}
	if err != nil {
		c.failures = append(c.failures, fmt.Errorf("%s through %s: %w", time.Now().Format("15:04:05.000"), c.conn.Proxy, err))
	}
	return a, err
}

func (c *client) ask(r read) (*http.Response, error) {
	c.conn.Proxy = c.proxies[c.proxy]
	if r.refresh != "" {
		return c.conn.Get(servers[c.server], r.path, r.refresh)
	}
	return c.conn.Get(servers[c.server], r.path)
}
