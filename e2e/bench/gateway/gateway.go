// Package gateway measures the gateway beside nginx: many routes, token checks, and a route change.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// Measure is the row.
func Measure(ctx context.Context, l *rig.Lab) (string, error) {
	o := newOrigin()
	defer o.Close()
	one, many := []v1alpha1.Route{o.route(onlyHost, "")}, o.manyRoutes(false)
	caches, err := l.Start(ctx, ours.with(ctx, one), nginx.with(ctx, one), ours.with(ctx, many), nginx.with(ctx, many))
	if err != nil {
		return "", err
	}
	hits, err := measureHits(ctx, l, o, caches[:2], caches[2:])
	if err != nil {
		return "", err
	}
	changes, err := measureChanges(ctx, l, o, caches[2:])
	return hits + "\n" + changes, err
}

// work is a load on one cache.
type work struct {
	cache *rig.Cache
	host  string
}

func (w work) String() string { return w.cache.Name + ", " + w.host }

// run asks for 200 pages, each with a token of its own and, of the many hosts, on one of its own.
func (w work) run(ctx context.Context, seconds int) (rig.Turn, error) {
	var requests []rig.Request
	for page := 1; page <= 200; page++ {
		host := strings.ReplaceAll(w.host, "%d", strconv.Itoa(24*page))
		requests = append(requests, rig.Request{Target: fmt.Sprint("/page", page), Host: host, Token: fmt.Sprint("token-of-user-", page)})
	}
	return w.cache.Meter(func() (float64, time.Duration, error) {
		return rig.Wrk(ctx, w.cache.Listen, requests, pageSize, seconds)
	})
}

// warm runs the work until the origin is no longer asked for pages, and checks that a guard refuses.
func (w work) warm(ctx context.Context, o *origin) error {
	if w.host == guardedHost || w.host == uncachedHost {
		if status, err := get(ctx, w.cache, w.host); status != http.StatusUnauthorized {
			return errors.Join(fmt.Errorf("%s: a request with no token got %d", w, status), err)
		}
	}
	return rig.Await(ctx, time.Minute, 0, func() (bool, error) {
		before := o.pages.Load()
		_, err := w.run(ctx, 1)
		return o.pages.Load() == before, err
	})
}

func measureHits(ctx context.Context, l *rig.Lab, o *origin, one, many []*rig.Cache) (string, error) {
	rows := []struct {
		name, host string
		caches     []*rig.Cache
	}{
		{"One route", onlyHost, one},
		{"5,000 routes", manyHosts, many},
		{"Guarded, `cacheFor: 30s`", guardedHost, many},
		{"Guarded, `cacheFor: 0s`", uncachedHost, many},
	}
	var works []work
	for _, row := range rows {
		for _, c := range row.caches {
			works = append(works, work{c, row.host})
			if err := works[len(works)-1].warm(ctx, o); err != nil {
				return "", err
			}
		}
	}
	fetched := o.pages.Load()
	turns, err := rig.Interleave(l.Rounds, works, func(w work, _ int) (rig.Turn, error) { return w.run(ctx, l.Seconds) })
	if err != nil {
		return "", err
	}
	if misses := o.pages.Load() - fetched; misses > 0 {
		return "", fmt.Errorf("%d requests were not hits", misses)
	}
	table := rig.NewTable("Cached 2 KB pages", "CacheProxy, requests/s", "CPU, µs", "nginx, requests/s", "CPU, µs")
	for i, row := range rows {
		our, their := turns[2*i], turns[2*i+1]
		table.Add(row.name, rig.Spread(rig.Rates(our)), rig.Figure(rig.MedianCPU(our)), rig.Spread(rig.Rates(their)), rig.Figure(rig.MedianCPU(their)))
	}
	ratio := func(above, below int) float64 {
		return rig.Median(rig.Ratios(rig.Rates(turns[2*above]), rig.Rates(turns[2*below])))
	}
	table.Score("Gateway, 5,000 routes", "one route", ratio(1, 0), 0.9)
	table.Score("Gateway, guarded pages", "unguarded", ratio(2, 1), 0.7)
	table.Score("Gateway, cached verdicts", "none cached", ratio(2, 3), 10)
	return table.Finish(l.Turns()), nil
}

// change is one edit of the routes, as clients saw it.
type change struct {
	seconds float64
	failed  int
}

// changeRoute guards or opens one of 5,000 routes, while a client asks for another 200 times a second.
func changeRoute(ctx context.Context, p program, c *rig.Cache, o *origin, guard bool) (result change, err error) {
	running, stop := context.WithCancel(ctx)
	failures := make(chan int)
	go func() {
		failed := 0
		for rig.Sleep(running, 5*time.Millisecond) {
			if status, err := get(ctx, c, fmt.Sprintf(manyHosts, 24)); err != nil || status != http.StatusOK {
				failed++
			}
		}
		failures <- failed
	}()
	defer func() {
		stop()
		result.failed = <-failures
	}()
	if err := p.write(c, o.manyRoutes(guard)); err != nil {
		return change{}, err
	}
	start := time.Now()
	if err := p.reload(c); err != nil {
		return change{}, err
	}
	err = rig.Await(ctx, time.Minute, 5*time.Millisecond, func() (bool, error) {
		status, _ := get(ctx, c, changingHost)
		return status == map[bool]int{true: http.StatusUnauthorized, false: http.StatusOK}[guard], nil
	})
	result.seconds = time.Since(start).Seconds()
	// nginx's old workers end after the change.
	rig.Sleep(ctx, 500*time.Millisecond)
	return result, err
}

func measureChanges(ctx context.Context, l *rig.Lab, o *origin, caches []*rig.Cache) (string, error) {
	changes, err := rig.Interleave(l.Rounds, caches, func(c *rig.Cache, round int) (change, error) {
		return changeRoute(ctx, []program{ours, nginx}[slices.Index(caches, c)], c, o, round%2 == 0)
	})
	if err != nil {
		return "", err
	}
	table := rig.NewTable("A change to one of 5,000 routes", "Live after, s", "Failed requests")
	for i, c := range caches {
		table.Add(c.Name, rig.Spread(rig.Each(changes[i], func(c change) float64 { return c.seconds })),
			rig.Whole(rig.Sum(rig.Each(changes[i], func(c change) int { return c.failed }))))
	}
	return table.Finish(l.RoundCount()), nil
}
