package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const (
	jobs     = 30
	distance = 20 * time.Millisecond
	meanSize = 70 * rig.KB
)

// withTunedVarnish adds the Varnish that is tuned for silent origins and expired objects, as nginx is.
func withTunedVarnish(ours rig.Contender) []rig.Contender {
	return append(rig.AgainstPeers(ours), rig.VarnishTuned)
}

func setDistance(l *rig.Lab, latency time.Duration) {
	for _, o := range l.Origins {
		o.SetLatency(latency)
	}
}

// silentAfter answers so many requests, and from then on takes requests and answers none.
func silentAfter(answers int64) sim.Fault {
	var asked atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		if asked.Add(1) > answers {
			sim.Hang()(w, r, healthy)
		} else {
			healthy(w, r)
		}
	}
}

func measureOutage(ctx context.Context, l *rig.Lab) (string, error) {
	const reads, work = 50, "The first origin goes silent"
	fewerRounds(l, 3)
	l.AddOrigin()
	setDistance(l, distance)
	traces := deal(l.PublishAll(rig.Sizes(jobs*reads, meanSize)), jobs)
	contenders := withTunedVarnish(rig.Ours)
	waits, err := rig.Fresh(ctx, l, contenders, func(c *rig.Cache, _ int) (rig.Wait, error) {
		l.Origin.SetFault(silentAfter(jobs * reads / 10))
		defer l.Origin.SetFault(nil)
		return c.RunJobs(ctx, traces...)
	})
	if err != nil {
		return "", err
	}
	t := newWaitTable()
	t.Score(work, bestPeer, addWaits(t, "50 reads", contenders, waits, jobs).overBest(), 4)
	return t.Finish(l.RoundCount()), nil
}

func measureExpiry(ctx context.Context, l *rig.Lab) (string, error) {
	const (
		queries  = 10 // a job
		database = 100 * time.Millisecond
		lifetime = 2 * time.Second
		grace    = 10 * time.Second // Varnish's default, in which it would serve a stale answer
		work     = "Frontier queries after expiry"
	)
	l.Frontier = true
	server := l.Origin.Frontier
	server.SetMaxAge(int(lifetime.Seconds()))
	contenders := withTunedVarnish(rig.Ours)
	caches, err := l.Start(ctx, contenders...)
	if err != nil {
		return "", err
	}
	// Each round has queries of its own, so that one wait lets all expire.
	asked := make([]rig.Object, l.Rounds*jobs*queries)
	for i := range asked {
		asked[i] = rig.Query(fmt.Sprint("q", i), 7*rig.KB)
	}
	if err := rig.Fill(ctx, asked, caches...); err != nil {
		return "", err
	}
	rig.Sleep(ctx, lifetime+grace+time.Second)
	server.SetLatency(distance)
	server.SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		// Nothing changes, so every conditional request gets a 304.
		if r.Header.Get("If-Modified-Since") == "" {
			time.Sleep(database)
		}
		healthy(w, r)
	})
	waits, err := rig.Interleave(l.Rounds, caches, func(c *rig.Cache, round int) (rig.Wait, error) {
		wait, err := c.RunJobs(ctx, deal(asked[round*jobs*queries:][:jobs*queries], jobs)...)
		if err == nil && wait.Failed == 0 && wait.Fetched < jobs*queries {
			err = fmt.Errorf("%d expired answers were served without asking the origin", jobs*queries-wait.Fetched)
		}
		return wait, err
	})
	if err != nil {
		return "", err
	}
	t := newWaitTable()
	s := addWaits(t, "10 queries", contenders, waits, jobs)
	t.Score(work, "Varnish", s.over(varnish), 5)
	t.Score(work, "Squid", s.over(squid), 1)
	return t.Finish(l.RoundCount()), nil
}

func measureReplay(ctx context.Context, l *rig.Lab) (string, error) {
	const replayers = 16
	fewerRounds(l, 2)
	l.StoreMiB = 64
	contenders := rig.AgainstPeers(rig.WithDisk)
	t := newWaitTable()
	for _, set := range []struct {
		name    string
		bytes   int
		restart bool
	}{{"Replay after a restart", l.StoreMiB * rig.MiB / 2, true}, {"A working set of 3× RAM", 3 * l.StoreMiB * rig.MiB, false}} {
		log.Printf("  %s", set.name)
		setDistance(l, 0)
		objects := l.PublishAll(rig.Sizes(set.bytes/meanSize, meanSize))
		caches, err := l.Start(ctx, contenders...)
		if err != nil {
			return "", err
		}
		if err := rig.Fill(ctx, objects, caches...); err != nil {
			return "", err
		}
		rig.Sleep(ctx, time.Second) // for writes that are behind
		setDistance(l, distance)
		waits, err := rig.Interleave(l.Rounds, caches, func(c *rig.Cache, round int) (rig.Wait, error) {
			if set.restart {
				if err := c.Restart(ctx); err != nil {
					return rig.Wait{}, err
				}
			}
			return c.RunJobs(ctx, deal(shuffled(objects, round), replayers)...)
		})
		if err != nil {
			return "", err
		}
		s := addWaits(t, set.name, contenders, waits, replayers)
		t.Score(set.name, "Varnish", s.over(varnish), 5)
		t.Score(set.name, bestPeer, s.overBest(), 1)
		l.StopCaches()
	}
	return t.Finish(l.RoundCount()), nil
}

// shuffled is a new order each round. The same one again would give an LRU store no hit at all.
func shuffled(objects []rig.Object, seed int) []rig.Object {
	objects = slices.Clone(objects)
	rand.New(rand.NewPCG(uint64(seed), 2)).Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
	return objects
}
