package varnish

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// maxUnfinished bounds the requests whose records are waited for. A restart leaves one behind.
const maxUnfinished = 4096

// bareStatusLine is the most that Varnish sends for a request that it cannot parse.
const bareStatusLine = 64

// internalResult marks the requests of cacheproxy itself, which pin objects but are not counted.
const internalResult engine.Result = "internal"

// transactionLog turns varnishlog's raw records into transactions. Varnish has no counters by
// service, and its own count our probes too; the raw log with all else masked costs the least.
type transactionLog struct {
	record func(engine.Transaction)
	// usual is the service of a hit for which the VCL logs no outcome.
	usual    plan.Service
	stores   *admission
	attached atomic.Bool

	// A request's records come together unless they overflow its buffer.
	current    request
	unfinished map[uint64]request
}

// request is a transaction as far as it is known.
type request struct {
	engine.Transaction
	internal bool
	start    time.Time
	duration time.Duration
}

func (l *transactionLog) follow(ctx context.Context, d *daemon) {
	for {
		err := l.run(ctx, d)
		select {
		case <-d.Exited:
			return
		case <-time.After(100 * time.Millisecond):
			slog.Warn("varnishlog ended, and is started again", "error", err)
			l.stores.reset()
		}
	}
}

func (l *transactionLog) run(ctx context.Context, d *daemon) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command := d.tool(ctx, "log", "-n", d.workDir, "-t", "off", "-g", "raw", "-c", "-i", "VCL_Log,ReqAcct,PipeAcct,RespStatus,Timestamp")
	command.Stderr = complaints(l.stores.reset)
	records, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	l.read(records)
	cancel()
	return command.Wait()
}

// complaints takes varnishlog's standard error, where it says that it fell behind or lost the log.
type complaints func()

func (lost complaints) Write(text []byte) (int, error) {
	slog.Warn("requests may have gone uncounted", "varnishlog", string(bytes.TrimSpace(text)))
	lost()
	return len(text), nil
}

func (l *transactionLog) read(records io.Reader) {
	lines := bufio.NewScanner(records)
	lines.Buffer(make([]byte, 64<<10), 64<<10)
	for lines.Scan() {
		// "     32770 VCL_Log        c cp hit object 200"
		id, rest := word(bytes.TrimLeft(lines.Bytes(), " "))
		tag, rest := word(rest)
		_, text := word(bytes.TrimLeft(rest, " "))
		l.switchTo(number(id))
		l.take(tag, text)
	}
}

func (l *transactionLog) switchTo(id uint64) {
	if id == l.current.ID {
		return
	}
	if l.current.ID != 0 && (l.current.internal || l.current.Result != "" || l.current.Detail != nil || !l.current.start.IsZero()) {
		if l.unfinished == nil || len(l.unfinished) >= maxUnfinished {
			l.unfinished = map[uint64]request{}
		}
		l.unfinished[l.current.ID] = l.current
	}
	l.current = l.unfinished[id]
	delete(l.unfinished, id)
	l.current.ID = id
}

func (l *transactionLog) take(tag, text []byte) {
	r := &l.current
	switch string(tag) {
	case "VCL_Log":
		if outcome, ok := bytes.CutPrefix(text, []byte("cp ")); ok {
			r.takeOutcome(outcome)
		} else if field, ok := bytes.CutPrefix(text, []byte("cp:")); ok {
			r.takeField(field)
		} else if hit, ok := bytes.CutPrefix(text, []byte("cp+ ")); ok {
			// "cp+ storage.cvmfs 2000000 /cvmfs/..."
			store, rest := word(bytes.TrimPrefix(hit, []byte("storage.")))
			size, uri := word(rest)
			l.stores.hold(string(store), r.ID, string(uri), int64(number(size)))
		} else if id, ok := bytes.CutPrefix(text, []byte("cp- ")); ok {
			l.stores.release(number(id))
		}
	case "RespStatus":
		// A Range or a condition changes the status after the VCL has seen it.
		r.Status = int(number(text))
	case "Timestamp":
		r.takeTimestamp(text)
	case "ReqAcct":
		counts := numbers(text)
		l.finish(counts[2], counts[5])
	case "PipeAcct":
		counts := numbers(text)
		l.finish(counts[0]+counts[2], counts[3])
	}
}

func (l *transactionLog) finish(bytesIn, bytesOut uint64) {
	r := l.current
	l.current = request{}
	if r.internal {
		l.attached.Store(true)
		r.Result = internalResult
	} else if r.Result == "" {
		switch {
		case bytesOut == 0:
			return // a connection that closed between requests
		case bytesOut <= bareStatusLine:
			r.Result, r.Status = engine.RefusedRequest, http.StatusBadRequest
		default:
			r.Result, r.Service, r.Status = engine.Hit, l.usual, cmp.Or(r.Status, http.StatusOK)
		}
	}
	r.BytesIn, r.BytesOut = bytesIn, bytesOut
	if r.Detail != nil {
		r.Detail.Start, r.Detail.Duration = r.start, r.duration
	}
	l.record(r.Transaction)
}

// takeOutcome reads "hit object 200", "pass external", "refused path 403", "overload",
// "internal" or "sample /cvmfs/...".
func (r *request) takeOutcome(text []byte) {
	outcome, rest := word(text)
	if string(outcome) == "sample" {
		r.Sample = string(rest)
		return
	}
	class, status := word(rest)
	r.Status = int(number(status))
	switch string(outcome) {
	case "hit":
		r.Result, r.Service = engine.Hit, serviceOf(class)
	case "miss":
		r.Result, r.Service = engine.Miss, serviceOf(class)
	case "pass":
		r.Result, r.Service = engine.Pass, serviceOf(class)
	case "overload":
		r.Result = engine.RefusedOverload
	case "internal":
		r.internal = true
	case "refused":
		r.Result = engine.RefusedRequest
		for _, reason := range []engine.Result{engine.RefusedClient, engine.RefusedMethod, engine.RefusedPath, engine.RefusedToken, engine.RefusedOverload} {
			if string(class) == string(reason) {
				r.Result = reason
			}
		}
	}
}

func serviceOf(class []byte) plan.Service {
	if string(class) == "query" || string(class) == "probe" {
		return plan.Frontier
	}
	if string(class) == "http" {
		return plan.HTTP
	}
	return plan.CVMFS
}

func (r *request) takeField(text []byte) {
	if r.Detail == nil {
		r.Detail = &engine.Detail{}
	}
	name, raw := word(text)
	switch value := string(raw); string(name) {
	case "client":
		r.Detail.Client, value, _ = strings.Cut(value, " ")
		r.Detail.Method, r.Detail.Protocol, _ = strings.Cut(value, " ")
	case "host":
		r.Detail.Host = value
	case "uri":
		r.Detail.URI = value
	case "id":
		r.Detail.FrontierID = value
	case "info":
		r.Detail.CVMFSInfo = value
	case "referer":
		r.Detail.Referer = value
	case "agent":
		r.Detail.UserAgent = value
	}
}

// takeTimestamp reads "Resp: 1798888144.123456 0.000210 0.000030": when, and how long since the start.
func (r *request) takeTimestamp(text []byte) {
	event, rest := word(text)
	if string(event) != "Resp:" && string(event) != "PipeSess:" && string(event) != "Process:" {
		return
	}
	when, rest := word(rest)
	elapsed, _ := word(rest)
	r.duration = seconds(elapsed)
	r.start = time.Unix(0, 0).Add(seconds(when) - r.duration)
}

func word(text []byte) (first, rest []byte) {
	first, rest, _ = bytes.Cut(text, []byte{' '})
	return first, rest
}

func number(text []byte) uint64 {
	if len(text) == 0 {
		return 0
	}
	n, _ := strconv.ParseUint(string(text), 10, 64)
	return n
}

func numbers(text []byte) (all [6]uint64) {
	for i := range all {
		var first []byte
		first, text = word(text)
		all[i] = number(first)
	}
	return all
}

func seconds(text []byte) time.Duration {
	n, _ := strconv.ParseFloat(string(text), 64)
	return time.Duration(n * float64(time.Second))
}
