// Package doctor examines one replica of a cache, and says in plain words what is wrong.
package doctor

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// Level is how bad a finding is.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Failure Level = "failure"
)

// The subjects of findings, besides origins' addresses.
const (
	SubjectReplica = "replica"
	subjectCache   = "cache"
)

// Finding is the result of one check. Its text may quote an origin, and is not escaped.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Message string `json:"message"`
	// Advice is what to do.
	Advice string `json:"advice,omitempty"`
	// Detail is another program's own words, perhaps of several lines.
	Detail string `json:"detail,omitempty"`
}

// Exam says what to fetch, and how to reach the cache.
type Exam struct {
	// Repositories and Servlets must be valid names.
	Repositories, Servlets []string
	// Timeout bounds each request.
	Timeout time.Duration

	// Transport and URL lead through the cache.
	Transport http.RoundTripper
	URL       string
}

func (e *Exam) cache() server {
	return server{subject: subjectCache, url: e.URL, transport: e.Transport, timeout: e.Timeout}
}

// Outside examines a cache as a client sees it.
func (e *Exam) Outside(ctx context.Context) []Finding {
	findings := []Finding{admission(ctx, e.cache())}
	if findings[0].Level == Failure {
		return findings
	}
	return slices.Concat(findings,
		inParallel(e.Repositories, func(name string) Finding { return throughCache(ctx, cvmfsProtocol, e.cache(), name, outcome{}) }),
		inParallel(e.Servlets, func(name string) Finding { return throughCache(ctx, frontierProtocol, e.cache(), name, outcome{}) }))
}

// Inside examines a cache from beside it, and asks its origins as it would.
func (e *Exam) Inside(ctx context.Context, document *v1alpha1.CacheProxy) ([]Finding, error) {
	p, err := plan.New(document)
	if err != nil {
		return nil, err
	}
	client := origin.NewClient(p)
	defer client.CloseIdleConnections()
	if p.Routes != nil && len(e.Repositories)+len(e.Servlets) == 0 {
		return examineGateway(ctx, p.Routes, server{transport: client.Transport, timeout: e.Timeout}), nil
	}
	services := []*service{
		{protocol: cvmfsProtocol, upstreams: p.CVMFS, names: e.Repositories},
		{protocol: frontierProtocol, upstreams: p.Frontier, names: e.Servlets},
	}
	return slices.Concat(inParallel(services, func(s *service) []Finding {
		if s.upstreams == nil && len(s.names) > 0 {
			return []Finding{{Level: Failure, Subject: subjectCache, Message: "does not serve " + string(s.service), Advice: "Add `" + string(s.service) + "` to the spec."}}
		}
		if s.upstreams == nil {
			return nil
		}
		s.cache, s.transport, s.patterns = e.cache(), client.Transport, s.patternsOf(&document.Spec)
		return s.examine(ctx)
	})...), nil
}

// inParallel keeps the order.
func inParallel[T, R any](items []T, work func(T) R) []R {
	results := make([]R, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { results[i] = work(item) })
	}
	group.Wait()
	return results
}
