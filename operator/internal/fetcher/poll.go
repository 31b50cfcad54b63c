package fetcher

import (
	"context"
	"net/http"
	"slices"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
)

const (
	// pollSize is how many mirrors are queried for each manifest or whitelist, besides the named one.
	pollSize = 3
	// pollGrace is how long they have before the other mirrors are queried too or, if one has responded,
	// before the rest are left out. They always have half as long again after that response.
	pollGrace = 500 * time.Millisecond
	// fallbackDelay is how long healthy mirrors have before a remembered file is served instead.
	fallbackDelay = 2 * time.Second
	// holdLimit is how long a file competes after its server last sent it. Stratum 1s lag by minutes.
	holdLimit = 15 * time.Minute
)

// poll queries several mirrors for one manifest or whitelist at once.
type poll struct {
	*exchange
	path    cvmfs.Path
	request origin.Request
	history *history
	results chan pollResult
	// ctx ends with the poll, and with it the requests that were not detached.
	ctx    context.Context //nolint:containedctx // See above.
	cancel context.CancelFunc

	pending, remaining []origin.Target
	lastStart          time.Time
	files              []*signedFile
	failure            *origin.Failure
}

type pollResult struct {
	target origin.Target
	file   *signedFile
	err    error
}

// newPoll starts the requests to the best mirrors and the named one.
func newPoll(x *exchange, path cvmfs.Path, request origin.Request) *poll {
	p := &poll{
		exchange: x, path: path, request: request, history: x.signedFiles.getHistory(path.FormatCanonical()),
		results: make(chan pollResult, len(x.targets)), failure: &origin.Failure{},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	for i, target := range x.targets {
		if i < pollSize && target.IsPreferred() || target.IsNamed || !x.targets[0].IsPreferred() {
			p.startRequest(target)
		} else {
			p.remaining = append(p.remaining, target)
		}
	}
	return p
}

func (p *poll) startRequest(target origin.Target) {
	p.pending, p.lastStart = append(p.pending, target), time.Now()
	go func() {
		ctx := p.ctx
		if release, ok := p.history.detach(target); ok {
			defer release()
			ctx = context.WithoutCancel(ctx)
		}
		file, failure := origin.Race(ctx, &p.request, []origin.Target{target}, func(response *origin.Response) (*signedFile, error) {
			return readSigned(p.path, response)
		})
		result := pollResult{target: target, file: file}
		if failure != nil {
			result.err = failure.GetError(target)
		}
		if failure == nil || origin.IsNotFound(result.err) {
			p.history.update(target, file)
		}
		p.results <- result
	}()
}

func (p *poll) startRemaining() {
	for _, target := range p.remaining {
		p.startRequest(target)
	}
	p.remaining = nil
}

// receive waits for one result. It is false if the deadline passes first. A zero deadline never does.
func (p *poll) receive(deadline time.Time) bool {
	var timeout <-chan time.Time
	if !deadline.IsZero() {
		timeout = time.After(time.Until(deadline))
	}
	select {
	case result := <-p.results:
		p.pending = slices.DeleteFunc(p.pending, result.target.IsSame)
		if result.file != nil {
			p.files = append(p.files, result.file)
		} else {
			p.failure.Add(result.target, result.err)
		}
		return true
	case <-timeout:
	case <-p.r.Context().Done():
	}
	return false
}

// collectFirst waits for a first file and then briefly for the others, or until the poll has failed.
func (p *poll) collectFirst() {
	p.waitForFile(func() time.Time { return p.start.Add(pollGrace) })
	if len(p.files) == 0 {
		p.startRemaining()
	}
	p.waitForFile(p.getFailureDeadline)
	if len(p.files) == 0 {
		for _, target := range p.pending {
			p.failure.Add(target, origin.ErrCanceled)
		}
		return
	}
	deadline := time.Now().Add(p.limitDelay(max(pollGrace-time.Since(p.start), pollGrace/2)))
	for len(p.pending) > 0 {
		if !p.receive(deadline) {
			return
		}
	}
}

func (p *poll) waitForFile(getDeadline func() time.Time) {
	for len(p.files) == 0 && len(p.pending) > 0 {
		if !p.receive(getDeadline()) {
			return
		}
	}
}

// getFailureDeadline returns when to stop waiting for a first file. It is zero if the client decides.
func (p *poll) getFailureDeadline() time.Time {
	hasFallback, hasVerdict := len(p.history.listFallbacks(p.targets)) > 0, p.failure.GetNamedVerdict(p.targets) != nil
	// A server that is known to be slow gets its usual time.
	var usualDelay time.Duration
	for _, target := range p.pending {
		usualDelay = max(usualDelay, target.GetLatency()*3/2)
	}
	switch {
	case !hasVerdict && (!hasFallback || engine.AsksFor(p.r, "no-cache")):
		return time.Time{}
	case !slices.ContainsFunc(p.pending, origin.Target.Healthy):
		return p.lastStart.Add(pollGrace)
	case hasVerdict:
		return p.start.Add(origin.OptionalTimeout)
	default:
		return p.start.Add(max(fallbackDelay, usualDelay))
	}
}

// collectMore queries all mirrors, and reports whether another result has arrived in time. With
// awaitsNamed, the client's own timeout decides how long the server that it named has.
func (p *poll) collectMore(awaitsNamed bool) bool {
	p.startRemaining()
	deadline := p.start.Add(maxOwnDelay)
	if awaitsNamed && slices.ContainsFunc(p.pending, func(target origin.Target) bool { return target.IsNamed }) {
		deadline = time.Time{}
	} else if !slices.ContainsFunc(p.pending, origin.Target.Healthy) {
		deadline = p.lastStart.Add(pollGrace)
	}
	return len(p.pending) > 0 && p.receive(deadline)
}

// listCandidates returns this poll's files, and those that other mirrors sent recently. A remembered
// file does not compete against no-cache, nor against a later publication on which all responses agree.
func (p *poll) listCandidates() []candidate {
	var candidates []candidate
	for _, file := range p.files {
		candidates = append(candidates, candidate{signedFile: file})
	}
	if engine.AsksFor(p.r, "no-cache") {
		return candidates
	}
	first := p.files[0]
	isUnanimous := !slices.ContainsFunc(p.files, func(file *signedFile) bool { return file.body != first.body })
	for _, file := range p.history.listFiles(p.targets) {
		isFresh := slices.ContainsFunc(p.files, func(fresh *signedFile) bool { return fresh.body == file.body || fresh.source.IsSame(file.source) })
		isSuperseded := isUnanimous && (first.Timestamp > file.Timestamp || first.Revision > file.Revision)
		if !isFresh && !isSuperseded && time.Since(file.received) < holdLimit {
			candidates = append(candidates, candidate{signedFile: file, isOrphaned: !file.source.Healthy()})
		}
	}
	return candidates
}

// stop ends the poll. The first mirrors that are still silent are ranked down, if the client is served without them.
func (p *poll) stop() {
	p.cancel()
	if p.status != http.StatusOK {
		return
	}
	for _, target := range p.targets[:min(pollSize, len(p.targets))] {
		if target.IsPreferred() && slices.ContainsFunc(p.pending, target.IsSame) {
			target.RecordOvertaken(time.Since(p.start))
		}
	}
}
