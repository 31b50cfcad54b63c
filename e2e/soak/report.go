package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
)

// report is the run's figures, as Markdown.
func report(seen *tally, used usage, took time.Duration, seed uint64) string {
	clients := rig.NewTable("Clients", "Reads", "GB", "Hits", "Refreshes", "Median, ms", "99%, ms", "Slowest, ms", "Needed a retry", "Failed", "Wrong")
	for _, service := range []string{cvmfs, frontier} {
		r := seen.services[service]
		if len(r.milliseconds) == 0 {
			continue
		}
		wait := func(quantile float64) string { return rig.Figure(rig.Quantile(r.milliseconds, quantile)) }
		clients.Add(service, rig.Whole(len(r.milliseconds)), rig.Figure(float64(r.bytes)/1e9), fmt.Sprintf("%d%%", 100*r.hits/len(r.milliseconds)),
			rig.Whole(r.refreshes), wait(0.5), wait(0.99), wait(1), rig.Whole(r.retried), rig.Whole(r.failed), rig.Whole(r.wrong))
	}

	levels := rig.NewTable("Level in each quarter", "1", "2", "3", "4", "Limit for 4", "Peak")
	for _, s := range used.series {
		quarters := s.levels()
		levels.Add(append([]string{s.name}, rig.Each(append(quarters[:], s.limit(), slices.Max(s.samples)), rig.Figure)...)...)
	}

	events := rig.NewTable("What happened", "Times")
	for _, name := range slices.Sorted(maps.Keys(seen.events)) {
		events.Add(name, rig.Whole(seen.events[name]))
	}
	events.Add("The long-lived replica evicts from RAM", rig.Whole(int(used.ramEvictions)))
	events.Add("The long-lived replica evicts from disk", rig.Whole(int(used.diskEvictions)))

	return fmt.Sprintf("\n%s\n%s\n%s", clients, levels, events.Finish(fmt.Sprintf("%s with seed %d", took.Round(time.Second), seed)))
}
