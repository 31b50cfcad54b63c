package main

import (
	"slices"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
)

const bestPeer = "the best peer"

// speeds has each contender's speed in each round, CacheProxy's first. More is better.
type speeds [][]float64

func speedsOf[T any](results [][]T, speed func(T) float64) speeds {
	return rig.Each(results, func(rounds []T) []float64 { return rig.Each(rounds, speed) })
}

func rate(t rig.Turn) float64 { return t.Rate }

func promptness(w rig.Wait) float64 { return 1 / w.Seconds }

// cell is CacheProxy's speed over one contender's, for that one's row.
func (s speeds) cell(i int) string {
	if i == 0 {
		return ""
	}
	return rig.Spread(rig.Ratios(s[0], s[i]))
}

// over is CacheProxy's speed over the best of some contenders.
func (s speeds) over(peers ...int) float64 {
	return append(speeds{s[0]}, rig.Each(peers, func(i int) []float64 { return s[i] })...).overBest()
}

// overBest is CacheProxy's speed over the best of all the others.
func (s speeds) overBest() float64 {
	return slices.Min(rig.Each(s[1:], func(peer []float64) float64 { return rig.Median(rig.Ratios(s[0], peer)) }))
}

// The places in rig.AgainstPeers, and that of the second nginx where it is added.
const (
	varnish = 1 + iota
	squid
	nginx
	nginxCopying
)

const timesAsFast = "CacheProxy is this many times as fast"

// fewerRounds is for rows that take long, and whose times come from waiting and so vary little.
func fewerRounds(l *rig.Lab, divisor int) { l.Rounds = (l.Rounds + divisor - 1) / divisor }

// addWaits adds a row for each contender: its name, its jobs' mean time, and what else they met.
func addWaits(t *rig.Table, work string, contenders []rig.Contender, waits [][]rig.Wait, jobs int) speeds {
	s := speedsOf(waits, promptness)
	for i, c := range contenders {
		t.Add(work, c.Name, rig.Spread(rig.Each(waits[i], func(w rig.Wait) float64 { return w.Seconds / float64(jobs) })), s.cell(i),
			medianCount(waits[i], func(w rig.Wait) int { return int(w.Fetched) }),
			rig.Whole(rig.Sum(rig.Each(waits[i], func(w rig.Wait) int { return w.Failed }))))
	}
	// A job that fails ends early, which must not count in CacheProxy's favour.
	if slices.ContainsFunc(waits[0], func(w rig.Wait) bool { return w.Failed > 0 }) {
		clear(s[0])
	}
	return s
}

func newWaitTable() *rig.Table {
	return rig.NewTable("Work", "Cache", "A job's time, s", timesAsFast, "Requests to origins", "Failed jobs, all rounds")
}

func medianCount[T any](results []T, count func(T) int) string {
	return rig.Whole(int(rig.Median(rig.Each(results, func(r T) float64 { return float64(count(r)) }))))
}

// deal shares objects out among jobs.
func deal(objects []rig.Object, jobs int) [][]rig.Object {
	traces := make([][]rig.Object, jobs)
	for i, o := range objects {
		traces[i%jobs] = append(traces[i%jobs], o)
	}
	return traces
}

func publishSame(l *rig.Lab, count, size int) []rig.Object {
	return l.PublishAll(slices.Repeat([]int{size}, count))
}
