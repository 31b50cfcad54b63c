package varnish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

// RoundTrip implements engine.Engine, on varnishd's private listener.
func (e *Engine) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := e.private.RoundTrip(request)
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOENT) {
		return nil, engine.ErrDown
	}
	return response, err
}

// Ready implements engine.Engine.
func (e *Engine) Ready(ctx context.Context) error {
	return e.ask(ctx, "localhost", engine.ReadyPath, http.Header{}, http.StatusOK)
}

// Expire implements engine.Engine.
func (e *Engine) Expire(ctx context.Context, host, uri string, lifetime time.Duration) error {
	seconds := strconv.FormatFloat(max(lifetime, 0).Round(time.Millisecond).Seconds(), 'f', -1, 64) + "s"
	// As a hop, it finds the lasting copy whoever owns the key by now. A borrowed one goes by itself.
	return e.ask(ctx, host, uri, http.Header{engine.HeaderExpire: {seconds}, engine.HeaderHop: {"1"}}, http.StatusNoContent)
}

func (e *Engine) ask(ctx context.Context, host, uri string, header http.Header, wanted int) error {
	target := unixhttp.Target("varnish", host, uri)
	response, err := e.RoundTrip((&http.Request{Method: http.MethodGet, URL: target, Host: host, Header: header}).WithContext(ctx))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != wanted {
		return fmt.Errorf("varnishd answered %s", response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
