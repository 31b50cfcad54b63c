package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/resource"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

const (
	slowClients = 2000
	slowAnswer  = 2 * time.Second // under the 5 s after which a CVMFS client gives up
)

func measureOverload(ctx context.Context, l *rig.Lab) (string, error) {
	// CacheProxy admits misses in proportion to its store. This one admits them all.
	large := rig.CacheProxy("CacheProxy, 32Gi store", func(spec *v1alpha1.CacheProxySpec) {
		spec.Storage.Memory = resource.NewQuantity(32*rig.GiB, resource.BinarySI)
	})
	t := rig.NewTable("Cache", "Hit, median ms", "99th percentile", "Worst", "Misses at the origin", "Misses served", "Closed", "5xx", "Resident MiB")
	for _, contender := range slices.Insert(rig.AgainstPeers(rig.Ours), 1, large) {
		log.Printf("  %s", contender.Name)
		caches, err := l.Start(ctx, contender)
		if err != nil {
			return "", err
		}
		cells, err := overload(ctx, l, caches[0])
		if err != nil {
			return "", err
		}
		t.Add(cells...)
		l.StopCaches()
	}
	return t.Finish(fmt.Sprintf("each cache's hits were timed for %.0f s, with a %d MiB store unless stated", 4*l.Turn().Seconds(), l.StoreMiB)), nil
}

func overload(ctx context.Context, l *rig.Lab, c *rig.Cache) ([]string, error) {
	const hitsPerSecond = 250
	stored := publishSame(l, 50, 7*rig.KB)
	if err := rig.Fill(ctx, stored, c); err != nil {
		return nil, err
	}
	l.Origin.SetLatency(slowAnswer)
	defer l.Origin.SetLatency(0)

	var misses missTally
	var clients errgroup.Group
	missing, stopMissing := context.WithCancel(ctx)
	for i := range slowClients {
		clients.Go(func() error {
			rig.Sleep(missing, slowAnswer*time.Duration(i)/slowClients)
			return misses.keepMissing(missing, l, c)
		})
	}
	rig.Sleep(ctx, slowAnswer)

	duration := 4 * l.Turn()
	latencies := make([]float64, hitsPerSecond*int(duration.Seconds()))
	atOrigin := make([]float64, len(latencies))
	err := c.Pace(ctx, 4, hitsPerSecond, duration, func(client *rig.Client, i int) error {
		start := time.Now()
		err := client.Verify(stored[i%len(stored)])
		latencies[i], atOrigin[i] = milliseconds(time.Since(start)), float64(l.Origin.InFlight())
		return err
	})
	resident, residentErr := c.Resident()
	stopMissing()
	return []string{
		c.Name, rig.Figure(rig.Median(latencies)), rig.Figure(rig.Quantile(latencies, 0.99)), rig.Figure(slices.Max(latencies)),
		rig.Whole(int(rig.Median(atOrigin))), rig.Whole(misses.served.Load()), rig.Whole(misses.closed.Load()), rig.Whole(misses.failed.Load()),
		rig.Figure(resident / rig.MiB),
	}, errors.Join(err, residentErr, clients.Wait())
}

type missTally struct{ served, closed, failed atomic.Int64 }

// keepMissing asks for one new object after another, and pauses when it is turned away.
func (m *missTally) keepMissing(ctx context.Context, l *rig.Lab, c *rig.Cache) error {
	client := c.Client()
	defer client.Close()
	for ctx.Err() == nil {
		status, _, err := client.Get(l.Publish(7 * rig.KB))
		switch {
		case errors.Is(err, rig.ErrWrongBody):
			return err
		case err != nil:
			m.closed.Add(1)
		case status == http.StatusOK:
			m.served.Add(1)
			continue
		case status >= http.StatusInternalServerError:
			m.failed.Add(1)
		default:
			return fmt.Errorf("%s answered a miss with status %d", c.Name, status)
		}
		rig.Sleep(ctx, slowAnswer)
	}
	return nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
