package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// forRates has nginx both ways, since the faster depends on the size.
func forRates() []rig.Contender { return append(rig.AgainstPeers(rig.Ours), rig.NginxCopying) }

func newRateTable() *rig.Table {
	return rig.NewTable("Work", "Cache", "Requests a second", timesAsFast, "CPU a request, µs")
}

func addRates(t *rig.Table, work string, caches []*rig.Cache, turns [][]rig.Turn) speeds {
	s := speedsOf(turns, rate)
	for i, c := range caches {
		t.Add(work, c.Name, rig.Spread(s[i]), s.cell(i), rig.Figure(rig.MedianCPU(turns[i])))
	}
	return s
}

func measureHits(ctx context.Context, l *rig.Lab) (string, error) {
	onSquid := rig.CacheProxy("CacheProxy, engine Squid", func(spec *v1alpha1.CacheProxySpec) { spec.Engine = v1alpha1.EngineSquid })
	caches, err := l.Start(ctx, append(forRates(), onSquid)...)
	if err != nil {
		return "", err
	}
	t := newRateTable()
	for _, set := range []struct {
		name        string
		size, count int
	}{{"7 KB", 7 * rig.KB, l.StoreMiB}, {"70 KB", 70 * rig.KB, l.StoreMiB / 2}, {"4 MB", 4 * rig.MB, l.StoreMiB / 64}} {
		log.Printf("  %s", set.name)
		objects := publishSame(l, set.count, set.size)
		if err := rig.Warm(ctx, objects, caches...); err != nil {
			return "", err
		}
		turns, err := rig.Interleave(l.Rounds, caches, func(c *rig.Cache, _ int) (rig.Turn, error) { return c.Load(ctx, objects) })
		if err != nil {
			return "", err
		}
		s, work := addRates(t, set.name, caches, turns), "Hits, "+set.name
		if set.size == 7*rig.KB {
			t.Score(work, "Varnish", s.over(varnish), 1.25)
			t.Score(work, "Squid", s.over(squid), 2)
			t.Score(work, "nginx", s.over(nginx, nginxCopying), 1)
		} else {
			t.Score(work, bestPeer, s.over(varnish, squid, nginx, nginxCopying), 1)
			t.Score(work, "Squid", s.over(squid), 6)
		}
		t.Score(work+", engine Squid", "Squid", speeds{s[len(s)-1], s[squid]}.overBest(), 0.95)
	}
	return t.Finish(l.Turns()), nil
}

// measureMixed cannot use wrk, which would come round to the same misses again.
func measureMixed(ctx context.Context, l *rig.Lab) (string, error) {
	const size, work = 100 * rig.KB, "100 KB, 90% hits"
	caches, err := l.Start(ctx, forRates()...)
	if err != nil {
		return "", err
	}
	hot := publishSame(l, l.StoreMiB/4, size)
	if err := rig.Warm(ctx, hot, caches...); err != nil {
		return "", err
	}
	requests := 5000 * l.Seconds
	mixes := rig.Each(make([]int, l.Rounds), func(int) (mix []rig.Object) {
		for i := range requests {
			if i%10 == 9 {
				mix = append(mix, l.Publish(size))
			} else {
				mix = append(mix, hot[(i-i/10)%len(hot)])
			}
		}
		return mix
	})
	turns, err := rig.Interleave(l.Rounds, caches, func(c *rig.Cache, round int) (rig.Turn, error) {
		return c.Meter(func() (float64, time.Duration, error) {
			start := time.Now()
			err := c.ReadAll(ctx, rig.Connections, mixes[round])
			return float64(requests), time.Since(start), err
		})
	})
	if err != nil {
		return "", err
	}
	t := newRateTable()
	t.Score(work, bestPeer, addRates(t, work, caches, turns).overBest(), 0.95)
	return t.Finish(fmt.Sprintf("%s of %s requests", l.RoundCount(), rig.Whole(requests))), nil
}

func measureSiege(ctx context.Context, l *rig.Lab) (string, error) {
	const clients = 30
	requests, count := 20_010*l.Seconds, 2*l.StoreMiB
	var queries []rig.Object
	for i, size := range rig.Sizes(count, 7*rig.KB) {
		queries = append(queries, rig.Query(fmt.Sprint("q", i), size))
	}
	t := newRateTable()
	for _, mix := range []struct {
		name     string
		frontier bool
		objects  []rig.Object
	}{{"CVMFS mix", false, l.PublishAll(rig.Sizes(count, 70*rig.KB))}, {"Frontier mix", true, queries}} {
		log.Printf("  %s", mix.name)
		l.Frontier = mix.frontier
		caches, err := l.Start(ctx, forRates()...)
		if err != nil {
			return "", err
		}
		if err := rig.Fill(ctx, mix.objects, caches...); err != nil {
			return "", err
		}
		turns, err := rig.Interleave(l.Rounds, caches, func(c *rig.Cache, _ int) (rig.Turn, error) { return c.Siege(ctx, mix.objects, clients, requests) })
		if err != nil {
			return "", err
		}
		s := addRates(t, mix.name, caches, turns)
		t.Score("siege, "+mix.name, bestPeer, s.overBest(), 1)
		t.Score("siege, "+mix.name, "Squid", s.over(squid), 1)
		l.StopCaches()
	}
	return t.Finish(fmt.Sprintf("%s of %s requests", l.RoundCount(), rig.Whole(requests))), nil
}

func measureReplicas(ctx context.Context, l *rig.Lab) (string, error) {
	replicas, err := l.Start(ctx, rig.Replicas("One of three replicas", 3)...)
	if err != nil {
		return "", err
	}
	single, err := l.Start(ctx, rig.CacheProxy("A single replica", nil))
	if err != nil {
		return "", err
	}
	objects := publishSame(l, l.StoreMiB, 7*rig.KB)
	for _, c := range replicas {
		if err := rig.Await(ctx, time.Minute, 200*time.Millisecond, func() (bool, error) {
			status, err := c.Status(ctx)
			return status.Replicas.Owners == len(replicas), err
		}); err != nil {
			return "", fmt.Errorf("waiting for the replicas to find each other: %w", err)
		}
	}
	before := l.Fetched()
	if err := rig.Fill(ctx, objects, replicas...); err != nil {
		return "", err
	}
	copies := float64(l.Fetched()-before) / float64(len(objects))
	caches := []*rig.Cache{replicas[0], single[0]}
	if err := rig.Warm(ctx, objects, caches...); err != nil {
		return "", err
	}
	turns, err := rig.Interleave(l.Rounds, caches, func(c *rig.Cache, _ int) (rig.Turn, error) { return c.Load(ctx, objects) })
	if err != nil {
		return "", err
	}
	t := newRateTable()
	t.Score("Hot objects on one of three replicas", "a single one", addRates(t, "7 KB", caches, turns).overBest(), 0.9)
	return t.Finish(fmt.Sprintf("%s. Read through all three replicas, each object came from the origin %s times", l.Turns(), rig.Figure(copies))), nil
}
