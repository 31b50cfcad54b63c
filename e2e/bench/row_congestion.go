package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const congestedMissCount = 400

func measureCongestion(ctx context.Context, l *rig.Lab) (string, error) {
	fewerRounds(l, 3)
	if !rig.IsIsolated() {
		output, err := rig.Isolate(ctx, "-rows", "congestion", "-rounds", fmt.Sprint(l.Rounds), "-store", fmt.Sprint(l.StoreMiB), "-cacheproxy", l.Program)
		_, table, _ := strings.Cut(output, "## congestion\n\n")
		return strings.TrimSuffix(table, "\n"), err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := l.MoveOriginsBehindLink(ctx, 3, 20, 400*time.Millisecond); err != nil {
		return "", err
	}
	objects := publishSame(l, congestedMissCount, 100<<10)
	contenders := []rig.Contender{rig.Ours, rig.Varnish, rig.Squid}
	waits, err := rig.Fresh(ctx, l, contenders, func(c *rig.Cache, _ int) (rig.Wait, error) { return readConcurrently(ctx, l, c, objects) })
	if err != nil {
		return "", err
	}
	t := rig.NewTable("Cache", "Until the last read, s", "Requests to origins per object, worst round", "Failed reads, all rounds")
	for i, contender := range contenders {
		var total rig.Wait
		for _, wait := range waits[i] {
			total = total.Plus(wait)
		}
		requestCount := slices.Max(rig.Each(waits[i], func(w rig.Wait) int64 { return w.Fetched }))
		t.Add(contender.Name, rig.Figure(rig.Median(rig.Each(waits[i], func(w rig.Wait) float64 { return w.Seconds }))),
			rig.Figure(float64(requestCount)/congestedMissCount), rig.Whole(total.Failed))
	}
	return t.Finish(l.RoundCount()), nil
}

// readConcurrently gives each object a client that names one server and, like the real one, retries once.
func readConcurrently(ctx context.Context, l *rig.Lab, c *rig.Cache, objects []rig.Object) (rig.Wait, error) {
	var failedCount atomic.Int64
	var clients errgroup.Group
	start, fetchedBefore := time.Now(), l.Fetched()
	for _, object := range objects {
		clients.Go(func() error {
			client := c.Client()
			defer client.Close()
			client.Patience = sim.CVMFSPatience
			status, _, err := client.Get(object)
			if err != nil && !errors.Is(err, rig.ErrWrongBody) {
				rig.Sleep(ctx, time.Second)
				status, _, err = client.Get(object)
			}
			if errors.Is(err, rig.ErrWrongBody) {
				return err
			}
			if err != nil || status != http.StatusOK {
				failedCount.Add(1)
			}
			return nil
		})
	}
	err := clients.Wait()
	return rig.Wait{Seconds: time.Since(start).Seconds(), Failed: int(failedCount.Load()), Fetched: l.Fetched() - fetchedBefore}, err
}
