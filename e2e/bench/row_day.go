package main

import (
	"context"
	"log"
	"math/rand/v2"
	"slices"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/e2e/release"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// A day is the same waves of jobs for every cache.
type day struct {
	yesterday []rig.Object
	waves     []wave
}

type wave struct {
	name            string
	traces          [][]rig.Object
	outage, restart bool
}

func planDay(l *rig.Lab, newRelease []rig.Object) day {
	const files, reads = 4000, 100
	software := l.PublishAll(rig.Sizes(files, meanSize))
	popularity := rand.NewZipf(rand.New(rand.NewPCG(3, 3)), 1.1, 10, files-1)
	skewed := func() [][]rig.Object {
		return deal(rig.Each(make([]int, jobs*reads), func(int) rig.Object { return software[popularity.Uint64()] }), jobs)
	}
	return day{
		yesterday: slices.Concat(slices.Concat(skewed(), skewed())...),
		waves: []wave{
			{name: "Skewed reads", traces: skewed()},
			{name: "A new release", traces: slices.Repeat([][]rig.Object{newRelease}, jobs/3)},
			{name: "An outage", traces: skewed(), outage: true},
			{name: "After a restart", traces: skewed(), restart: true},
		},
	}
}

// publishRelease returns what a job reads of it. Read-ahead was not tuned to this program.
func publishRelease(ctx context.Context, l *rig.Lab) ([]rig.Object, error) {
	trace, err := release.Load("perl")
	if err != nil {
		return nil, err
	}
	r, err := release.New(ctx, trace)
	if err != nil {
		return nil, err
	}
	for _, o := range l.Origins {
		r.Publish(o.Stratum1)
	}
	return append([]rig.Object{rig.File(r.Catalog.Path, r.Catalog.Body)}, rig.Each(r.Reads, rig.Generated)...), nil
}

// live returns each wave's wait.
func (d day) live(ctx context.Context, l *rig.Lab, c *rig.Cache) (waits []rig.Wait, err error) {
	log.Printf("  %s", c)
	setDistance(l, 0)
	if err := rig.Fill(ctx, d.yesterday, c); err != nil {
		return nil, err
	}
	setDistance(l, distance)
	for _, w := range d.waves {
		if w.outage {
			l.Origin.SetFault(sim.Hang())
		}
		if w.restart {
			if err := c.Restart(ctx); err != nil {
				return nil, err
			}
		}
		wait, err := c.RunJobs(ctx, w.traces...)
		l.Origin.SetFault(nil)
		if err != nil {
			return nil, err
		}
		waits = append(waits, wait)
	}
	return waits, nil
}

func measureDay(ctx context.Context, l *rig.Lab) (string, error) {
	fewerRounds(l, 5)
	l.AddOrigin()
	newRelease, err := publishRelease(ctx, l)
	if err != nil {
		return "", err
	}
	d, contenders := planDay(l, newRelease), withTunedVarnish(rig.WithDisk)
	days, err := rig.Fresh(ctx, l, contenders, func(c *rig.Cache, _ int) ([]rig.Wait, error) { return d.live(ctx, l, c) })
	if err != nil {
		return "", err
	}
	part := func(pick func([]rig.Wait) rig.Wait) [][]rig.Wait {
		return rig.Each(days, func(rounds [][]rig.Wait) []rig.Wait { return rig.Each(rounds, pick) })
	}
	t, all := newWaitTable(), 0
	for i, w := range d.waves {
		addWaits(t, w.name, contenders, part(func(waits []rig.Wait) rig.Wait { return waits[i] }), len(w.traces))
		all += len(w.traces)
	}
	whole := addWaits(t, "The whole day", contenders, part(func(waits []rig.Wait) (total rig.Wait) {
		for _, wait := range waits {
			total = total.Plus(wait)
		}
		return total
	}), all)
	t.Score("A site's day", bestPeer, whole.overBest(), 2)
	return t.Finish(l.RoundCount()), nil
}
