package harness

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// Answer is a whole response.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Hit reports whether the answer came from the cache's memory.
func (a Answer) Hit() bool { return strings.HasSuffix(a.Header.Get("Cache-Status"), "; hit") }

var direct = NewClient("", nil)

// dialerFrom binds only if it must: the kernel's search for a port to bind slows with each one in use.
func dialerFrom(address string) *net.Dialer {
	if address == "" {
		return &net.Dialer{}
	}
	return &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(address)}}
}

// NewClient returns a client that connects from a loopback address, unless that is empty, and
// through a proxy, unless that is nil. It follows no redirect and asks for no encoding.
func NewClient(from string, proxy *url.URL) *http.Client {
	return &http.Client{
		Timeout:       Patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     &http.Transport{DialContext: dialerFrom(from).DialContext, Proxy: http.ProxyURL(proxy), DisableCompression: true, MaxIdleConnsPerHost: 64},
	}
}

// Fetch sends a GET with headers of the form "Name: value". A body that is cut short is an error,
// and is returned as far as it came.
func Fetch(ctx context.Context, client *http.Client, target string, headers ...string) (Answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return Answer{}, err
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Add(name, strings.TrimSpace(value))
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := client.Do(request)
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Answer{Status: response.StatusCode, Header: response.Header, Body: body}, err
}

// Fetch asks the cache for a path in the plain form or, given an absolute URL, in the proxy form.
func (c *Cache) Fetch(target string, headers ...string) (Answer, error) {
	if strings.HasPrefix(target, "/") {
		return Fetch(c.t.Context(), direct, c.URL+target, headers...)
	}
	client := NewClient("", &url.URL{Scheme: "http", Host: c.Addr})
	defer client.CloseIdleConnections()
	return Fetch(c.t.Context(), client, target, headers...)
}

// Get is Fetch, and fails the test on an error.
func (c *Cache) Get(target string, headers ...string) Answer {
	c.t.Helper()
	answer, err := c.Fetch(target, headers...)
	if err != nil {
		c.t.Fatalf("GET %.200s: %v", target, err)
	}
	return answer
}

// Admin reads a path of the admin port.
func (c *Cache) Admin(path string) Answer {
	c.t.Helper()
	answer, err := Fetch(c.t.Context(), direct, c.AdminURL+path)
	if err != nil {
		c.t.Fatalf("GET %s: %v", path, err)
	}
	return answer
}
