package differential

import (
	"bufio"
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const (
	// queryPath follows the server URL. %s is the scenario's token.
	queryPath = "/Frontier/type=frontier_request:1:DEFAULT&encoding=BLOBzip5&p1=%s"
	// maxProtocolErrorAge is the Age in seconds above which the client refreshes a malformed response.
	maxProtocolErrorAge = 300
	connectTimeout      = 5 * time.Second
)

// queryResult is the client's classification of one attempt, which determines what it tries next.
type queryResult string

const (
	queryOK       queryResult = "OK"
	connectError  queryResult = "connect error"
	networkError  queryResult = "network error"
	serverError   queryResult = "server error"
	protocolError queryResult = "protocol error"
)

type queryResponse struct {
	result queryResult
	// detail is for the job's log.
	detail string
	body   []byte
	// age is the Age header, and maxAge is the payload's max_age attribute. Both are 0 if absent.
	age, maxAge int
}

// frontierClient models the Frontier client 2.10 with failovertoserver=no. Each proxy is a group of its own.
type frontierClient struct {
	*job
	proxyIndex, serverIndex int
	// failedServers marks the servers that are skipped until all have failed.
	failedServers []bool
	// hasResetServers is set when server errors have moved the client to the next proxy.
	hasResetServers bool
}

// runFrontierJob runs one query. After a lost uplink it is a new one, so that it is a miss.
func runFrontierJob(ctx context.Context, job *job) result {
	client := &frontierClient{job: job, failedServers: make([]bool, len(job.serverURLs))}
	path := fmt.Sprintf(queryPath, job.scenario.getToken())
	if job.scenario.change == changeUplink {
		path += strconv.Itoa(job.index)
	}
	for ctx.Err() == nil {
		response := client.queryWithRefresh(ctx, path)
		if response.result == queryOK {
			return result{data: identifyVersion("/"+job.scenario.name+path, response.body), serverIndex: client.serverIndex}
		}
		if !client.failOver(response.result) {
			return result{err: fmt.Errorf("%s, and no server or proxy is left", response.result)}
		}
	}
	return result{err: ctx.Err()}
}

var keepAliveElement = regexp.MustCompile(`\s*<keepalive />`)

func identifyVersion(uri string, body []byte) dataset {
	body = keepAliveElement.ReplaceAll(body, nil)
	for version := range publicRevision + 10 {
		if sim.VerifyAnswer(uri, version, body) == nil {
			return formatVersion(version)
		}
	}
	return dataset{label: fmt.Sprintf("a response that belongs to no version of this query: %q", body)}
}

// queryWithRefresh queries the current server, with a soft refresh if the response is too old, and
// then a hard refresh if it is still malformed.
func (c *frontierClient) queryWithRefresh(ctx context.Context, path string) queryResponse {
	response := c.sendQuery(ctx, path, "")
	maxAge := response.maxAge
	if maxAge <= 0 && response.result == protocolError {
		maxAge = maxProtocolErrorAge
	}
	if maxAge <= 0 || response.age <= maxAge {
		return response
	}
	if response = c.sendQuery(ctx, path, fmt.Sprint(",max-age=", maxAge)); response.result != protocolError {
		return response
	}
	return c.sendQuery(ctx, path, ",no-cache")
}

// failOver selects the next server and proxy, and returns false if none is left.
func (c *frontierClient) failOver(failure queryResult) bool {
	hasProxies := len(c.proxies) > 0
	switch {
	case !hasProxies || failure == serverError:
		c.failedServers[c.serverIndex] = true
		if c.selectServer(c.serverIndex + 1) {
			return true
		}
		c.selectServer(0)
		c.hasResetServers = true
	case c.hasResetServers:
		c.hasResetServers = false
	case failure != connectError:
		// The client cannot tell whether the proxy or the server has failed, so it marks neither.
		if c.selectServer(c.serverIndex + 1) {
			return true
		}
		c.selectServer(0)
	}
	c.proxyIndex++
	return c.proxyIndex < len(c.proxies)
}

// selectServer selects the first server at or after index that has not failed. If there is none, it
// clears all failures and returns false.
func (c *frontierClient) selectServer(index int) bool {
	for ; index < len(c.serverURLs); index++ {
		if !c.failedServers[index] {
			c.serverIndex = index
			return true
		}
	}
	clear(c.failedServers)
	return false
}

// sendQuery reconnects once if the connection is closed or reset before a response.
func (c *frontierClient) sendQuery(ctx context.Context, path, directives string) (response queryResponse) {
	target, proxy := c.serverURLs[c.serverIndex]+path, "DIRECT"
	if len(c.proxies) > 0 {
		proxy = c.describeProxy(c.proxyIndex)
	}
	for attemptCount, isEmpty := 0, true; attemptCount < 2 && isEmpty; attemptCount++ {
		response, isEmpty = c.exchangeMessages(ctx, target, directives)
		c.logf("%s via %s%s: %s (%s)", target, proxy, directives, response.result, response.detail)
	}
	return response
}

func (c *frontierClient) exchangeMessages(ctx context.Context, target, directives string) (response queryResponse, isEmpty bool) {
	server, err := url.Parse(target)
	if err != nil {
		panic(err)
	}
	address := server.Host
	if len(c.proxies) > 0 {
		address = c.proxies[c.proxyIndex]
	} else if target = server.RequestURI(); c.scenario.hasLeadingSlash {
		target = "/" + target
	}
	conn, err := newClientDialer(connectTimeout).DialContext(ctx, "tcp", address)
	if err != nil {
		return queryResponse{result: connectError, detail: err.Error()}, false
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// A failed write also fails the read that follows.
	fmt.Fprintf(conn, "GET %s HTTP/1.0\r\nHost: %s\r\nX-Frontier-Id: %s\r\nCache-Control: max-stale=1%s\r\nConnection: keep-alive\r\n\r\n",
		target, server.Hostname(), sim.FrontierID, directives)
	reader := bufio.NewReader(idleTimeoutReader{conn, c.scenario.timeout})
	if _, err := reader.Peek(1); err != nil {
		return queryResponse{result: networkError, detail: err.Error()}, !isTimeout(err) && ctx.Err() == nil
	}
	return readQueryResponse(reader), false
}

func isTimeout(err error) bool {
	var networkErr net.Error
	return errors.As(err, &networkErr) && networkErr.Timeout()
}

func readQueryResponse(reader *bufio.Reader) queryResponse {
	message, err := http.ReadResponse(reader, nil)
	if err != nil {
		return queryResponse{result: protocolError, detail: err.Error()}
	}
	defer message.Body.Close()
	response := queryResponse{result: protocolError, detail: message.Status}
	if message.StatusCode/100 == 5 || message.StatusCode == http.StatusNotFound {
		response.result = serverError
	}
	// The client cannot decode a chunked body.
	if message.StatusCode != http.StatusOK || len(message.TransferEncoding) > 0 {
		return response
	}
	response.age, _ = strconv.Atoi(message.Header.Get("Age"))
	// The client detects a short body only as malformed XML.
	if response.body, err = io.ReadAll(message.Body); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		response.result, response.detail = networkError, err.Error()
		return response
	}
	response.parsePayload()
	return response
}

func (r *queryResponse) parsePayload() {
	var document struct {
		GlobalError *struct{} `xml:"global_error"`
		Payload     struct {
			Data    string `xml:"data"`
			Quality struct {
				Error  int    `xml:"error,attr"`
				MD5    string `xml:"md5,attr"`
				MaxAge int    `xml:"max_age,attr"`
			} `xml:"quality"`
		} `xml:"transaction>payload"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(r.body))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	parseErr := decoder.Decode(&document)
	data, decodeErr := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(document.Payload.Data), ""))
	quality := document.Payload.Quality
	r.maxAge = quality.MaxAge
	switch {
	case parseErr != nil || document.GlobalError != nil:
		r.result, r.detail = protocolError, "malformed XML or a global error"
	case quality.Error != 0:
		r.result, r.detail = serverError, "payload error"
	case decodeErr != nil || fmt.Sprintf("%x", md5.Sum(data)) != quality.MD5:
		r.result, r.detail = protocolError, "MD5 mismatch"
	default:
		r.result = queryOK
	}
}

// idleTimeoutReader limits each read to timeout, as readtimeoutsecs does.
type idleTimeoutReader struct {
	conn    net.Conn
	timeout time.Duration
}

func (r idleTimeoutReader) Read(buffer []byte) (int, error) {
	if err := r.conn.SetReadDeadline(time.Now().Add(r.timeout)); err != nil {
		return 0, err
	}
	return r.conn.Read(buffer)
}
