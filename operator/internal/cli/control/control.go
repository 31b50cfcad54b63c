// Package control is the client of one running `cacheproxy serve`.
package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

// maxAnswer is well over the largest document.
const maxAnswer = 16 << 20

// Client reaches a cache through its control socket or, for Status alone, its admin port.
type Client struct {
	// Place is the state directory or the admin port's URL.
	Place string

	base      string
	transport http.RoundTripper
}

// Socket reaches the cache that runs in a state directory.
func Socket(stateDir string) *Client {
	return &Client{Place: stateDir, base: "http://localhost", transport: unixhttp.Transport(filepath.Join(stateDir, "control.sock"))}
}

// Admin reaches an admin port.
func Admin(server *url.URL) *Client {
	return &Client{Place: server.String(), base: server.String(), transport: &http.Transport{}}
}

// Status reads the cache's state.
func (c *Client) Status(ctx context.Context) (*snapshot.Snapshot, error) {
	var status snapshot.Snapshot
	if err := c.decode(ctx, "/status", &status); err != nil {
		return nil, err
	}
	if status.Started.IsZero() {
		return nil, fmt.Errorf("%s is not a CacheProxy's admin port: its /status is something else", c.Place)
	}
	return &status, nil
}

// Document is the CacheProxy that is applied.
func (c *Client) Document(ctx context.Context) (*v1alpha1.CacheProxy, error) {
	var document v1alpha1.CacheProxy
	return &document, c.decode(ctx, "/document", &document)
}

// Plan is the applied CacheProxy, resolved.
func (c *Client) Plan(ctx context.Context) (*plan.Plan, error) {
	document, err := c.Document(ctx)
	if err != nil {
		return nil, err
	}
	return plan.New(document)
}

// Listen is the address on which clients are served.
func (c *Client) Listen(ctx context.Context) (string, error) {
	address, err := c.call(ctx, http.MethodGet, "/listen")
	return string(address), err
}

// Purge drops the objects whose path and query equal target or, with prefix, start with it.
func (c *Client) Purge(ctx context.Context, target string, prefix bool) error {
	_, err := c.call(ctx, http.MethodPost, "/purge?"+url.Values{"target": {target}, "prefix": {strconv.FormatBool(prefix)}}.Encode())
	return err
}

// Fetcher returns a transport and a base URL for requests that go through the cache, past its
// ACL and uncounted.
func (c *Client) Fetcher() (transport http.RoundTripper, base string) {
	return c.transport, c.base + "/fetch"
}

func (c *Client) decode(ctx context.Context, path string, into any) error {
	body, err := c.call(ctx, http.MethodGet, path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("%s does not answer %s as a CacheProxy does: %w", c.Place, path, err)
	}
	return nil
}

func (c *Client) call(ctx context.Context, method, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.transport.RoundTrip(request)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("no cache is running at %s", c.Place)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("only root and the user who runs the cache may use %s", c.Place)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", c.Place, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", c.Place, err)
	case strings.HasPrefix(response.Header.Get("Cache-Status"), "cacheproxy"):
		return nil, fmt.Errorf("%s is the clients' port, not the admin port", c.Place)
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, fmt.Errorf("%s answered %d: %.300s", c.Place, response.StatusCode, bytes.TrimSpace(body))
	}
	return body, nil
}
