package squid

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const (
	pipeSize = 1 << 20
	readSize = 64 << 10
	// logPause lets lines gather. Waking us for each would cost Squid a tenth of its hits.
	logPause = 5 * time.Millisecond
)

// logPipe blocks, unlike os.Pipe, which would wake the runtime at every line.
func logPipe() (reader, writer *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	// A user may be over the quota for large pipes. With a small one, Squid waits for us at times.
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, pipeSize)
	reader = os.NewFile(uintptr(ends[0]), "log")
	if writer, err = handOver(os.NewFile(uintptr(ends[1]), "log")); err != nil {
		return nil, nil, errors.Join(err, reader.Close())
	}
	return reader, writer, nil
}

// unhurried pauses whenever it has caught up.
type unhurried struct{ io.Reader }

func (u unhurried) Read(buffer []byte) (int, error) {
	n, err := u.Reader.Read(buffer)
	if n < readSize/2 {
		time.Sleep(logPause)
	}
	return n, err
}

// transactionLog turns the lines of the two log formats in squid.conf into transactions.
type transactionLog struct {
	record  func(engine.Transaction)
	index   *index
	transit *transit
	// detail is from the line before.
	detail *engine.Detail
}

func (l *transactionLog) read(log io.Reader) {
	lines := bufio.NewScanner(log)
	lines.Buffer(make([]byte, readSize), readSize)
	for lines.Scan() {
		if line, ok := bytes.CutPrefix(lines.Bytes(), []byte("c ")); ok {
			l.takeCounts(line)
			l.detail = nil
		} else if line, ok := bytes.CutPrefix(lines.Bytes(), []byte("d ")); ok {
			l.takeDetail(line)
		}
	}
}

// split fills fields with a line's words, and the last with the rest. A missing value is empty.
func split(line []byte, fields [][]byte) {
	for i := range fields {
		if fields[i] = line; i < len(fields)-1 {
			fields[i], line, _ = bytes.Cut(line, []byte(" "))
		}
		if string(fields[i]) == none {
			fields[i] = nil
		}
	}
}

func (l *transactionLog) takeCounts(line []byte) {
	var fields [7][]byte
	split(line, fields[:])
	name, host, uri := fields[0], fields[5], fields[6]
	t := engine.Transaction{ID: number(fields[1]), Status: int(number(fields[2])), BytesIn: number(fields[3]), BytesOut: number(fields[4])}
	switch {
	case len(name) > 0:
		t.Result = resultOf(name)
		l.transit.finished(t.ID)
	case t.Status == 0 && !bytes.HasPrefix(uri, []byte("/")):
		return // a connection that closed between requests
	case t.Status == 0:
		t.Result = engine.Miss // a client that left while it waited for another's fetch
	case t.Status >= http.StatusBadRequest && t.Status != http.StatusNotFound:
		t.Result = engine.RefusedRequest
	default:
		t.Result = engine.Hit
		l.index.touch(host, uri)
	}
	if t.Result == engine.Hit || t.Result == engine.Miss || t.Result == engine.Pass {
		t.Service = serviceOf(host, uri)
	}
	if t.Detail = l.detail; t.Detail != nil {
		t.Detail.URI = string(uri)
	}
	l.record(t)
}

func resultOf(name []byte) engine.Result {
	for _, outcome := range outcomes {
		if outcome.Name == string(name) {
			return outcome.result
		}
	}
	return engine.RefusedRequest
}

// serviceOf takes a request that was served.
func serviceOf(host, uri []byte) plan.Service {
	if len(host) > 0 {
		return getService(normalizeURI(string(uri)))
	}
	// A shared key has no base path, which spares the usual hit the regular expressions.
	if bytes.HasPrefix(bytes.TrimLeft(uri, "/"), []byte("cvmfs/")) {
		return plan.CVMFS
	}
	return plan.Frontier
}

func (l *transactionLog) takeDetail(line []byte) {
	var fields [10][]byte
	split(line, fields[:])
	seconds, milliseconds, _ := bytes.Cut(fields[0], []byte("."))
	end := time.Unix(int64(number(seconds)), int64(number(milliseconds))*int64(time.Millisecond))
	duration := time.Duration(number(fields[1])) * time.Millisecond
	l.detail = &engine.Detail{
		Start: end.Add(-duration), Duration: duration,
		Client: string(fields[2]), Method: unescape(fields[3]), Protocol: "HTTP/" + string(fields[4]), Host: unescape(fields[5]),
		FrontierID: unescape(fields[6]), CVMFSInfo: unescape(fields[7]), Referer: unescape(fields[8]), UserAgent: unescape(fields[9]),
	}
}

// unescape drops an escape that the field's width has cut in two.
func unescape(field []byte) string {
	if cut := bytes.LastIndexByte(field, '%'); cut >= 0 && cut > len(field)-len("%00") {
		field = field[:cut]
	}
	text, _ := url.PathUnescape(string(field))
	return text
}

func number(text []byte) uint64 {
	if len(text) == 0 {
		return 0
	}
	n, _ := strconv.ParseUint(string(text), 10, 64)
	return n
}
