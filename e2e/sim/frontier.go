package sim

import (
	"bufio"
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/testdata"
)

// FrontierID is a value for X-Frontier-Id, without which the servlet answers with an error.
const FrontierID = "client 2.10.2 14 tester(1000) Tester"

// Query is the path of a query to the servlet atlr. The name may hold letters, digits, ".", "-" and "_".
func Query(name string) string {
	return "/atlr/Frontier/type=frontier_request:1:DEFAULT&encoding=BLOBzip5&p1=" + name
}

// SizedQuery is a Query whose answer has about that many bytes, and no fewer than 400.
func SizedQuery(name string, size int) string { return Query(name) + "&p2=" + strconv.Itoa(size) }

// Frontier is a Frontier server with any servlet. It answers every query, from a database whose
// version starts at 1.
type Frontier struct {
	Origin
	version, maxAge, notModified atomic.Int64
}

// NewFrontier returns a server whose answers live for 3,000 s.
func NewFrontier() *Frontier {
	f := &Frontier{}
	f.SetVersion(1)
	f.SetMaxAge(3000)
	return f
}

// SetVersion changes the database, and so every answer and its Last-Modified.
func (f *Frontier) SetVersion(version int) { f.version.Store(int64(version)) }

// SetMaxAge sets the answers' lifetime.
func (f *Frontier) SetMaxAge(seconds int) { f.maxAge.Store(int64(seconds)) }

// NotModified is the number of 304s sent.
func (f *Frontier) NotModified() int { return int(f.notModified.Load()) }

func (f *Frontier) ServeHTTP(w http.ResponseWriter, r *http.Request) { f.serve(w, r, f.answer) }

func (f *Frontier) answer(w http.ResponseWriter, r *http.Request) {
	if !strings.Contains(r.URL.Path, "/Frontier") {
		w.Header().Set("Location", r.URL.Path+"/")
		w.WriteHeader(http.StatusFound)
		return
	}
	if r.Header.Get("X-Frontier-Id") == "" {
		Replay("global_error")(w, r, nil)
		return
	}
	version := f.version.Load()
	modified := firstVersion.Add(time.Duration(version) * time.Hour).Format(http.TimeFormat)
	w.Header().Set("Cache-Control", fmt.Sprintf("max-age=%d, stale-if-error=1", f.maxAge.Load()))
	if r.Header.Get("If-Modified-Since") == modified {
		f.notModified.Add(1)
		w.WriteHeader(http.StatusNotModified)
		return
	}
	body := Answer(r.URL.RequestURI(), int(version))
	w.Header().Set("Last-Modified", modified)
	w.Header().Set("Content-Type", "text/xml;charset=US-ASCII")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	f.sent(int64(len(body)))
	_, _ = w.Write(body)
}

// firstVersion is when the database had version 0. Each later one was modified an hour after the last.
var firstVersion = time.Unix(1_700_000_000, 0).UTC()

// VersionOf is the version that an answer's Last-Modified stands for.
func VersionOf(header http.Header) (int, error) {
	modified, err := http.ParseTime(header.Get("Last-Modified"))
	return int(modified.Sub(firstVersion) / time.Hour), err
}

const (
	answerHead = `<?xml version="1.0" encoding="US-ASCII"?>
<!DOCTYPE frontier SYSTEM "http://frontier.fnal.gov/frontier.dtd">
<frontier version="3.42" xmlversion="1.0">
 <transaction payloads="1">
  <payload type="frontier_request" version="1" encoding="BLOBzip5">
   <data>`
	answerTail = `</data>
   <quality error="0" md5="%x" records="1" full_size="%d"/>
  </payload>
 </transaction>
</frontier>
`
	keepAlive = "\n   <keepalive />"
)

var querySize = regexp.MustCompile(`&p2=([0-9]{1,9})`)

// Answer is the body that a healthy server gives to a query at a version of its database.
func Answer(uri string, version int) []byte {
	size := 0
	if match := querySize.FindStringSubmatch(uri); match != nil {
		size, _ = strconv.Atoi(match[1])
	}
	payload := make([]byte, max(8, (size-390)*3/4))
	_, _ = stream(uint64(crc32.ChecksumIEEE([]byte(uri)))<<32|uint64(uint32(version))).ReadAt(payload, 0)
	body := base64.StdEncoding.AppendEncode([]byte(answerHead), payload)
	return fmt.Appendf(body, answerTail, md5.Sum(payload), len(payload))
}

// VerifyAnswer fails unless a body, keep-alives aside, is Answer(uri, version).
func VerifyAnswer(uri string, version int, body []byte) error {
	if !bytes.Equal(bytes.ReplaceAll(body, []byte(keepAlive), nil), Answer(uri, version)) {
		return fmt.Errorf("%.120s: not the answer of version %d: %d bytes that end %q", uri, version, len(body), body[max(0, len(body)-200):])
	}
	return nil
}

// recording is a response in testdata/frontier.
type recording struct {
	status int
	header http.Header
	body   []byte
	whole  bool // its framing is terminated
}

func readRecording(name string) recording {
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(testdata.Read("frontier/"+name+".http"))), nil)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return recording{response.StatusCode, response.Header, body, err == nil}
}

// Recorded is the body of a response in testdata/frontier, such as "error_late".
func Recorded(name string) []byte { return readRecording(name).body }

// Replay answers with a response from testdata/frontier, framed as it was, under today's Date.
func Replay(name string) Fault {
	recorded := readRecording(name)
	recorded.header.Del("Date")
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		maps.Copy(w.Header(), recorded.header.Clone())
		w.WriteHeader(recorded.status)
		if send(w, recorded.body) != nil || !recorded.whole {
			panic(http.ErrAbortHandler)
		}
	}
}

// SlowQuery starts each answer at once, sends a keep-alive at every interval, and finishes when
// release is closed. The answer is that of ending, or the healthy one if that is nil.
func SlowQuery(interval time.Duration, release <-chan struct{}, ending Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		slow := &slowAnswer{ResponseWriter: w, wait: func() {
			for send(w, []byte(keepAlive)) == nil {
				select {
				case <-release:
					return
				case <-r.Context().Done():
					return
				case <-time.After(interval):
				}
			}
		}}
		if ending != nil {
			ending(slow, r, healthy)
			return
		}
		healthy(slow, r)
	}
}

// slowAnswer waits after the opening of a body's data. It needs the whole body in one write.
type slowAnswer struct {
	http.ResponseWriter
	wait func()
}

func (s *slowAnswer) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s *slowAnswer) WriteHeader(status int) {
	s.Header().Del("Content-Length")
	s.ResponseWriter.WriteHeader(status)
}

func (s *slowAnswer) Write(body []byte) (int, error) {
	s.Header().Del("Content-Length")
	rest, found := bytes.CutPrefix(body, []byte(answerHead))
	if found {
		_, _ = io.WriteString(s.ResponseWriter, answerHead)
		s.wait()
	}
	return len(body), send(s.ResponseWriter, rest)
}
