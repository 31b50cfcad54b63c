package squid

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
)

const (
	// purgeTimeout outlasts a reload, during which a new connection waits.
	purgeTimeout = 4 * time.Second
	// parallelPurges are sent at once, because Squid takes one request from each connection in turn.
	parallelPurges = 16
	// keepAliveDelay is longer than the fetcher buffers a body, and shorter than a client's timeout.
	keepAliveDelay = 1500 * time.Millisecond
	// maxKeepAlives bounds the memory of the extra connections.
	maxKeepAlives = 128
)

func privateTransport(address netip.AddrPort) *http.Transport {
	return &http.Transport{
		DisableCompression: true, MaxIdleConnsPerHost: 4 * parallelPurges,
		// Less than Squid's, so that a request never meets a connection that is closing.
		IdleConnTimeout: 30 * time.Second,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "tcp", address.String())
		},
	}
}

// send makes a request on the private port. Its target, a path or a URL, goes out byte for byte.
func (d *daemon) send(ctx context.Context, method, target string, header http.Header) (*http.Response, error) {
	header.Set(headerSecret, d.secret)
	// A request with this key is repeated if Squid has closed the connection. The key is not sent.
	header["Idempotency-Key"] = nil
	request := &http.Request{Method: method, URL: &url.URL{Scheme: "http", Host: "squid", Opaque: target}, Header: header}
	response, err := d.private.RoundTrip(request.WithContext(ctx))
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, engine.ErrDown
	}
	return response, err
}

// ask is send, for an answer of one of some statuses, which read is given.
func (d *daemon) ask(ctx context.Context, method, target string, read func(io.Reader) error, wanted ...int) error {
	response, err := d.send(ctx, method, target, http.Header{headerHost: {none + " " + none}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !slices.Contains(wanted, response.StatusCode) {
		return fmt.Errorf("squid answered %s", response.Status)
	}
	return read(response.Body)
}

func discard(body io.Reader) error {
	_, err := io.Copy(io.Discard, body)
	return err
}

func (d *daemon) ready(ctx context.Context) error {
	return d.ask(ctx, http.MethodGet, key{uri: engine.ReadyPath}.url(d.fetcher), discard, http.StatusOK)
}

// keepFetchAlive joins a slow fetch as one more client, until its headers arrive. Squid aborts a fetch
// without headers when its last client disconnects, and that client's retry would start from the beginning.
func (d *daemon) keepFetchAlive(k key) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	timer := time.AfterFunc(keepAliveDelay, func() {
		defer d.keepAliveCount.Add(-1)
		if d.keepAliveCount.Add(1) > maxKeepAlives {
			return
		}
		// If the request does not collapse, HeaderOnlyHeld keeps it from starting a second fetch.
		header := http.Header{headerHost: {none + " " + none}, engine.HeaderOnlyHeld: {"1"}, frontier.HeaderID: {"cacheproxy"}}
		if response, err := d.send(ctx, http.MethodGet, k.url(d.fetcher), header); err == nil {
			_ = response.Body.Close()
		}
	})
	return func() {
		if !timer.Stop() {
			// Squid may not have read the headers yet.
			time.AfterFunc(settleTime, cancel)
			return
		}
		cancel()
	}
}

// purge makes Squid drop an object. Clients that already read it get all of it.
func (d *daemon) purge(ctx context.Context, k key) error {
	ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	return d.ask(ctx, "PURGE", k.url(d.fetcher), discard, http.StatusOK, http.StatusNotFound)
}

// purgeAll purges objects that were taken from the index, and puts back those that it could not.
func (d *daemon) purgeAll(ctx context.Context, objects []*object) error {
	if len(objects) == 0 {
		return nil
	}
	purges, ctx := errgroup.WithContext(ctx)
	purges.SetLimit(parallelPurges)
	for _, o := range objects {
		purges.Go(func() error {
			err := d.purge(ctx, o.key)
			if err != nil {
				d.index.putBack(o)
			}
			return err
		})
	}
	return purges.Wait()
}

// inFlight counts the clients' requests that Squid is answering.
func (d *daemon) inFlight(ctx context.Context, private netip.AddrPort) (count uint64, err error) {
	err = d.ask(ctx, http.MethodGet, "/squid-internal-mgr/active_requests", func(report io.Reader) error {
		lines := bufio.NewScanner(report)
		for lines.Scan() {
			if local, ok := strings.CutPrefix(lines.Text(), "\tlocal: "); ok && local != private.String() {
				count++
			}
		}
		return lines.Err()
	}, http.StatusOK)
	return count, err
}
