package readahead

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/release"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func indexed(t *testing.T, trace release.Trace) (*release.Release, *index) {
	t.Helper()
	r, err := release.New(t.Context(), trace)
	if err != nil {
		t.Fatal(err)
	}
	x := &index{room: 16 << 20}
	if err := x.add(t.Context(), t.TempDir(), inTest(r.Catalog.Path), bytes.NewReader(r.Catalog.Body)); err != nil {
		t.Fatal(err)
	}
	return r, x
}

func inTest(uri string) object {
	o, _ := objectAt(uri)
	return o
}

// outcome compares a job with the same job through a cache that does not read ahead.
type outcome struct {
	speedUp          float64
	needed, fetched  int64
	reads, requested int
}

// simulate counts time in round trips to the origin. A read from the cache takes a fiftieth of one.
func simulate(r *release.Release, x *index) (result outcome) {
	const local = 0.02
	sizes := map[string]int64{}
	for _, o := range r.Objects {
		sizes[o.Path] = o.Size
	}
	type waiting struct {
		uri   string
		since float64
	}
	var queue []waiting
	arrives, free, now := map[string]float64{}, make([]float64, connections), 1.0
	fetch := func(uri string, at float64) {
		arrives[uri] = at + 1
		result.fetched += sizes[uri]
		result.requested++
	}
	startUntil := func(limit float64) {
		for ; len(queue) > 0; queue = queue[1:] {
			slot := slices.Index(free, slices.Min(free))
			at := max(free[slot], queue[0].since)
			if at > limit {
				return
			}
			if arrives[queue[0].uri] == 0 {
				fetch(queue[0].uri, at)
				free[slot] = at + 1
			}
		}
	}
	for _, o := range r.Reads {
		startUntil(now)
		if arrives[o.Path] == 0 {
			fetch(o.Path, now)
		}
		hints, _, _ := x.missed(inTest(o.Path), time.Unix(1e9, 0))
		for _, h := range hints {
			queue = append(queue, waiting{sim.Root + h.getFile(), now + local})
		}
		queue = queue[:min(len(queue), longestQueue)]
		now = max(now, arrives[o.Path]) + local
		result.needed += o.Size
		result.reads++
	}
	startUntil(now + 1000)
	result.speedUp = (1 + float64(len(r.Reads))*(1+local)) / now
	return result
}

func TestTracesWaitForFarFewerRoundTrips(t *testing.T) {
	t.Parallel()
	var speedUps []float64
	var needed, fetched int64
	for _, program := range release.Programs {
		trace, err := release.Load(program.Name)
		if err != nil {
			t.Fatal(err)
		}
		o := simulate(indexed(t, trace))
		t.Logf("%s: %.2f times as fast, %.2f times the bytes, %d requests for %d reads", program.Name, o.speedUp, float64(o.fetched)/float64(o.needed), o.requested, o.reads)
		if o.speedUp < 2 {
			t.Errorf("%s is only %.2f times as fast", program.Name, o.speedUp)
		}
		speedUps, needed, fetched = append(speedUps, o.speedUp), needed+o.needed, fetched+o.fetched
	}
	slices.Sort(speedUps)
	if median := speedUps[(len(speedUps)-1)/2]; median < 3 {
		t.Errorf("the median is %.2f times as fast", median)
	}
	if fetched > 2*needed {
		t.Errorf("fetched %d bytes for %d", fetched, needed)
	}
}
