package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/e2e/release"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

var client = &http.Client{Transport: &http.Transport{DisableCompression: true}, Timeout: 10 * time.Second}

// read fetches an object and checks it against its hash.
func read(ctx context.Context, url, path string) (http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	_, err = sim.Verify(path, response.Body)
	return response.Header, err
}

func seconds(work func() error) (float64, error) {
	start := time.Now()
	err := work()
	return time.Since(start).Seconds(), err
}

// timeRounds adds a row of times. The commands between rounds are not timed.
func timeRounds(ctx context.Context, table *rig.Table, title string, work func(round int) error, between ...[]string) (err error) {
	times := make([]float64, rounds)
	for round := range times {
		if round > 0 {
			if err := errors.Join(ctx.Err(), kube.RunAll(between...)); err != nil {
				return err
			}
		}
		if times[round], err = seconds(func() error { return work(round) }); err != nil {
			return fmt.Errorf("%s: %w", title, err)
		}
	}
	table.Add(title+", seconds", rig.Spread(times), "", "")
	return nil
}

// timeInstalls leaves the operator's cache running.
func (s *site) timeInstalls(ctx context.Context, table *rig.Table) error {
	cache, chart := s.cache, s.cache
	chart.Name, chart.Chart = "v4cvmfs", "charts/v4cvmfs"
	install := func(c kube.Cache, condition, object string) func(int) error {
		return func(int) error {
			if err := c.Submit(s.spec()...); err != nil {
				return err
			}
			return kube.RunAll(c.Kubectl("wait", "--for="+condition, object, kube.TimeoutFlag))
		}
	}
	uninstall, awaitNoPods := chart.Helm("uninstall", chart.Name), cache.Kubectl("wait", "--for=delete", "pods", "--all", kube.TimeoutFlag)
	err := timeRounds(ctx, table, "`helm install` to a ready pod", install(chart, "jsonpath={.status.readyReplicas}=1", "deployment/"+chart.Name), uninstall, awaitNoPods)
	if err != nil {
		return err
	}
	if err := kube.RunAll(uninstall, awaitNoPods); err != nil {
		return err
	}
	return timeRounds(ctx, table, "`kubectl apply` to `Ready`", install(cache, "condition=Ready", "cacheproxy/"+cache.Name),
		cache.Kubectl("delete", "cacheproxy", cache.Name), awaitNoPods)
}

func (s *site) timeChange(ctx context.Context, table *rig.Table) error {
	url, err := s.url(ctx, s.cache.Name)
	if err != nil {
		return err
	}
	awaitMarker := func(marker string) error {
		return rig.Await(ctx, kube.Patience, 20*time.Millisecond, func() (bool, error) {
			header, err := read(ctx, url, sim.Objects()[0])
			return err == nil && header.Get("X-Marker") == marker, nil
		})
	}
	err = timeRounds(ctx, table, "`kubectl apply` of new VCL to a changed answer", func(round int) error {
		marker := strconv.Itoa(round)
		if err := s.cache.Submit(s.spec(`varnish: {vcl: 'sub vcl_deliver { set resp.http.X-Marker = "` + marker + `"; }'}`)...); err != nil {
			return err
		}
		return awaitMarker(marker)
	})
	if err != nil {
		return err
	}
	if err := s.cache.Submit(s.spec()...); err != nil {
		return err
	}
	return awaitMarker("")
}

func (s *site) compare(ctx context.Context, table *rig.Table) (err error) {
	if err := s.startVarnish(); err != nil {
		return err
	}
	urls := make([]string, 2)
	for i, service := range []string{s.cache.Name, "varnish"} {
		if urls[i], err = s.url(ctx, service); err != nil {
			return err
		}
	}
	rates, err := rig.Interleave(rounds, urls, func(url string, _ int) (float64, error) { return s.hitRate(ctx, url) })
	if err != nil {
		return err
	}
	table.Add("7 KB hits a second", rig.Spread(rates[0]), rig.Spread(rates[1]), rig.Spread(rig.Ratios(rates[0], rates[1])))

	s.origin.SetLatency(20 * time.Millisecond)
	times, err := rig.Interleave(rounds, urls, func(url string, _ int) (float64, error) { return s.coldJob(ctx, url) })
	if err != nil {
		return err
	}
	table.Add("A C++ compile on a new release, origin 20 ms away, seconds", rig.Spread(times[0]), rig.Spread(times[1]), rig.Spread(rig.Ratios(times[1], times[0])))
	return nil
}

func (s *site) hitRate(ctx context.Context, url string) (float64, error) {
	object := sim.NewObject(1, 7*rig.KB, sim.SHA1)
	s.origin.Add(object)
	if _, err := read(ctx, url, object.Path); err != nil {
		return 0, err
	}
	fetched := s.origin.Count(object.Path)
	address := strings.TrimPrefix(url, "http://")
	answers, elapsed, err := rig.Wrk(ctx, address, []rig.Request{{Target: object.Path, Host: address}}, object.Size, 3)
	if err == nil && s.origin.Count(object.Path) != fetched {
		err = errors.New("not every answer was a hit")
	}
	return answers / elapsed.Seconds(), err
}

func (s *site) coldJob(ctx context.Context, url string) (float64, error) {
	trace, err := release.Load("cxx")
	if err != nil {
		return 0, err
	}
	fresh, err := release.New(ctx, trace)
	if err != nil {
		return 0, err
	}
	fresh.Publish(s.origin)
	paths := append([]string{fresh.Catalog.Path}, rig.Each(fresh.Reads, func(o sim.Object) string { return o.Path })...)
	return seconds(func() error {
		for _, path := range paths {
			if _, err := read(ctx, url, path); err != nil {
				return err
			}
		}
		return nil
	})
}
