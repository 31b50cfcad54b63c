package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

var logging = []rig.Contender{withAccessLog(v1alpha1.AccessLogJSON), withAccessLog(v1alpha1.AccessLogFrontierSquid)}

func withAccessLog(format v1alpha1.AccessLogFormat) rig.Contender {
	return rig.CacheProxy("Access log, "+string(format), func(spec *v1alpha1.CacheProxySpec) {
		spec.Monitoring.AccessLog = &v1alpha1.AccessLog{Format: format}
	})
}

func measureMonitoring(ctx context.Context, l *rig.Lab) (string, error) {
	// Longer turns, or one poll a turn would be far more than any site makes.
	l.Seconds *= 3
	var posts atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts.Add(1) }))
	defer collector.Close()
	monitored := rig.CacheProxy("Prometheus, SNMP and Elasticsearch", func(spec *v1alpha1.CacheProxySpec) {
		spec.Monitoring.SNMP = &v1alpha1.SNMP{}
		spec.Monitoring.Elasticsearch = &v1alpha1.Elasticsearch{
			URL: collector.URL, Interval: v1alpha1.Interval(fmt.Sprintf("%ds", l.Seconds)),
		}
	})
	caches, err := l.Start(ctx, append([]rig.Contender{rig.CacheProxy("Nothing", nil), monitored}, logging...)...)
	if err != nil {
		return "", err
	}
	objects := publishSame(l, l.StoreMiB, 7*rig.KB)
	if err := rig.Warm(ctx, objects, caches...); err != nil {
		return "", err
	}
	turns, err := rig.Interleave(l.Rounds, caches, func(c *rig.Cache, _ int) (rig.Turn, error) {
		if c.Name != monitored.Name {
			return c.Load(ctx, objects)
		}
		return c.Load(ctx, objects, func() error { return errors.Join(scrape(ctx, c), walk(ctx, c)) })
	})
	if err != nil {
		return "", err
	}
	if posts.Load() == 0 {
		return "", errors.New("the collector got no post")
	}
	t := rig.NewTable("Turned on", "7 KB hits a second", "Share of the rate with nothing on", "CPU a hit, µs")
	s := speedsOf(turns, rate)
	for i, c := range caches {
		share := ""
		if i > 0 {
			share = rig.Spread(rig.Ratios(s[i], s[0]))
		}
		t.Add(c.Name, rig.Spread(s[i]), share, rig.Figure(rig.MedianCPU(turns[i])))
	}
	t.Score("Hits with all monitoring on", "none", speeds{s[1], s[0]}.overBest(), 0.97)
	return t.Finish(l.Turns()), nil
}

func scrape(ctx context.Context, c *rig.Cache) error {
	body, err := c.ReadAdmin(ctx, "/metrics")
	if err == nil && !strings.Contains(string(body), "\ncacheproxy_") {
		return fmt.Errorf("/metrics has no series of ours: %.200s", body)
	}
	return err
}

func walk(ctx context.Context, c *rig.Cache) error {
	const root = ".1.3.6.1.4.1.3495.1"
	command := exec.CommandContext(ctx, "snmpwalk", "-v2c", "-c", "public", "-On", "-m", "", "-t", "5", c.SNMP, root)
	command.Env = append(os.Environ(), "SNMP_PERSISTENT_DIR="+c.Dir)
	tree, err := rig.Output(command)
	if err == nil && !strings.Contains(tree, root+".3.2.2.1.10.60 ") {
		return fmt.Errorf("the SNMP walk stopped short:\n%s", tree)
	}
	return err
}

// measureLostLines counts requests itself, since wrk leaves out those in flight when it stops.
func measureLostLines(ctx context.Context, l *rig.Lab) (string, error) {
	const offered = 20_000
	duration := time.Duration(l.Rounds) * l.Turn()
	requests := offered * int64(duration.Seconds())
	objects := publishSame(l, l.StoreMiB, 7*rig.KB)
	t := rig.NewTable("Turned on", "Hits a second", "Requests", "Lines lost")
	for _, contender := range logging {
		caches, err := l.Start(ctx, contender)
		if err != nil {
			return "", err
		}
		c := caches[0]
		if err := rig.Fill(ctx, objects, c); err != nil {
			return "", err
		}
		before, start := settledLines(ctx, c), time.Now()
		err = l.OnlyHits(func() error {
			return c.Pace(ctx, rig.Connections, offered, duration, func(client *rig.Client, i int) error { return client.Verify(objects[i%len(objects)]) })
		})
		if err != nil {
			return "", err
		}
		reached := float64(requests) / time.Since(start).Seconds()
		t.Add(c.Name, rig.Figure(reached), rig.Whole(requests), rig.Whole(requests-(settledLines(ctx, c)-before)))
		l.StopCaches()
	}
	return t.Finish(fmt.Sprintf("%s requests a second were offered", rig.Whole(offered))), nil
}

// settledLines is the number of log lines, once a second has brought no more.
func settledLines(ctx context.Context, c *rig.Cache) int64 {
	for {
		if lines := c.Lines(); !rig.Sleep(ctx, time.Second) || lines == c.Lines() {
			return lines
		}
	}
}
