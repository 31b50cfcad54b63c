package differential

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// The defaults of CVMFS 2.12.
const (
	maxRetryCount          = 1
	maxRedirectCount       = 4
	lowSpeedBytesPerSecond = 1024
	// speedWindow is the period over which libcurl averages the transfer speed.
	speedWindow = 5 * time.Second
)

// downloadResult is the client's classification of one transfer, which determines what it tries next.
type downloadResult string

const (
	downloadOK downloadResult = "OK"
	// A transfer error is a failed connection, a timeout or a short transfer. It is retried once.
	proxyTransferError downloadResult = "proxy transfer error"
	hostTransferError  downloadResult = "host transfer error"
	proxyHTTPError     downloadResult = "proxy HTTP error"
	hostHTTPError      downloadResult = "host HTTP error"
	hashMismatch       downloadResult = "hash mismatch"
)

var errLowSpeed = errors.New("low-speed timeout")

// downloadManager models the download manager of CVMFS 2.12. Each proxy is a group of its own. As in
// the real client, a failover lasts beyond the download that caused it.
type downloadManager struct {
	*job
	hostIndex, proxyIndex int
	transport             *http.Transport
}

func newDownloadManager(job *job) *downloadManager {
	m := &downloadManager{job: job}
	m.transport = &http.Transport{
		DialContext: newClientDialer(job.scenario.timeout).DialContext, DisableCompression: true,
		Proxy: func(*http.Request) (*url.URL, error) {
			if m.isDirect() {
				return nil, nil
			}
			return &url.URL{Scheme: "http", Host: m.proxies[m.proxyIndex]}, nil
		},
	}
	return m
}

// newClientDialer uses a source address that servers do not mistake for the cache's.
func newClientDialer(timeout time.Duration) *net.Dialer {
	return &net.Dialer{Timeout: timeout, LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
}

func (m *downloadManager) isDirect() bool { return len(m.proxies) == 0 }

func (m *downloadManager) switchHost() { m.hostIndex = (m.hostIndex + 1) % len(m.serverURLs) }

// download fetches a path below the repository, with retries and failover.
func (m *downloadManager) download(ctx context.Context, path string) ([]byte, error) {
	usedHostCount, usedProxyCount, retryCount, noCache := 1, 1, 0, false
	for ctx.Err() == nil {
		body, result := m.transfer(ctx, path, noCache)
		isTransferError := result == proxyTransferError || result == hostTransferError
		isProxyError := result == proxyTransferError || result == proxyHTTPError
		switch {
		case result == downloadOK:
			return body, nil
		case result == hashMismatch && !noCache:
			noCache = true
			continue
		case isTransferError && !noCache && retryCount < maxRetryCount:
			retryCount++
			sleepContext(ctx, m.scenario.backoff)
		case isProxyError && usedProxyCount < len(m.proxies):
			usedProxyCount++
			m.proxyIndex = (m.proxyIndex + 1) % len(m.proxies)
		case usedHostCount < len(m.serverURLs):
			// After every proxy has failed, the client assumes a host error and starts again at the first proxy.
			if isProxyError {
				m.proxyIndex, usedProxyCount = 0, 1
			}
			usedHostCount++
			m.switchHost()
		default:
			return nil, fmt.Errorf("%s: %s, and no host or proxy is left", path, result)
		}
		noCache = false
	}
	return nil, ctx.Err()
}

// transfer makes one attempt, including its redirects.
func (m *downloadManager) transfer(ctx context.Context, path string, noCache bool) (body []byte, result downloadResult) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var received countingBuffer
	go enforceLowSpeedLimit(ctx, &received.byteCount, m.scenario.timeout, cancel)

	target, proxy, detail := m.serverURLs[m.hostIndex]+path, "DIRECT", ""
	transferError := hostTransferError
	if !m.isDirect() {
		proxy, transferError = m.describeProxy(m.proxyIndex), proxyTransferError
	}
	defer func() { m.logf("%s via %s, no-cache %t: %s%s", target, proxy, noCache, result, detail) }()
	for range maxRedirectCount + 1 {
		status, location, err := m.sendRequest(ctx, target, noCache, &received)
		detail += fmt.Sprintf(" (status %d)", status)
		switch {
		case err != nil:
			detail += fmt.Sprintf(" (%v)", getCause(ctx, err))
			return nil, transferError
		case location != "" && m.scenario.followsRedirects:
			target = location
		case status/100 != 2:
			return nil, m.classifyStatus(status)
		case strings.HasPrefix(path, "/data/") && !matchesHash(path, received.content):
			return nil, hashMismatch
		default:
			return received.content, downloadOK
		}
	}
	return nil, hostTransferError
}

func getCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

func matchesHash(path string, body []byte) bool {
	_, err := sim.Verify(path, bytes.NewReader(body))
	return err == nil
}

// sendRequest reads the body of a successful response only. The real client aborts at the status line
// of an error, so that no header, such as X-Squid-Error, can affect its failover.
func (m *downloadManager) sendRequest(ctx context.Context, target string, noCache bool, body io.Writer) (status int, location string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("User-Agent", "cvmfs Fuse 2.12.0")
	if noCache {
		request.Header.Set("Pragma", "no-cache")
		request.Header.Set("Cache-Control", "no-cache")
	}
	response, err := m.transport.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	if resolved, err := response.Location(); err == nil && isRedirect(response.StatusCode) {
		location = resolved.String()
	}
	if response.StatusCode/100 == 2 {
		_, err = io.Copy(body, response.Body)
	}
	return response.StatusCode, location, err
}

func isRedirect(status int) bool {
	return slices.Contains([]int{http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect}, status)
}

func (m *downloadManager) classifyStatus(status int) downloadResult {
	switch {
	case status == http.StatusTooManyRequests:
		return hostTransferError
	case m.isDirect(), status/100 == 5, status == http.StatusBadRequest, status == http.StatusNotFound, isRedirect(status):
		return hostHTTPError
	default:
		return proxyHTTPError
	}
}

// enforceLowSpeedLimit cancels a transfer whose average speed over speedWindow has stayed below
// lowSpeedBytesPerSecond for timeout.
func enforceLowSpeedLimit(ctx context.Context, byteCount *atomic.Int64, timeout time.Duration, cancel context.CancelCauseFunc) {
	type sample struct {
		time      time.Time
		byteCount int64
	}
	slowSince := time.Now()
	samples := []sample{{slowSince, 0}}
	for sleepContext(ctx, 250*time.Millisecond) {
		latest := sample{time.Now(), byteCount.Load()}
		for len(samples) > 1 && latest.time.Sub(samples[1].time) >= speedWindow {
			samples = samples[1:]
		}
		if float64(latest.byteCount-samples[0].byteCount) >= lowSpeedBytesPerSecond*latest.time.Sub(samples[0].time).Seconds() {
			slowSince = latest.time
		}
		if latest.time.Sub(slowSince) >= timeout {
			cancel(errLowSpeed)
			return
		}
		samples = append(samples, latest)
	}
}

// sleepContext returns false if ctx ends before duration has passed.
func sleepContext(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

// countingBuffer is a buffer whose length another goroutine may read.
type countingBuffer struct {
	content   []byte
	byteCount atomic.Int64
}

func (b *countingBuffer) Write(data []byte) (int, error) {
	b.content = append(b.content, data...)
	b.byteCount.Add(int64(len(data)))
	return len(data), nil
}
