// Package cold measures jobs that read what no cache has seen: a new release, and a chunked file.
package cold

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/e2e/release"
)

const (
	bestPeer = "the best peer"
	// chunks make a file of 256 MiB.
	chunks = 32
	// near and far are the origin's distances.
	near, far = 20 * time.Millisecond, 100 * time.Millisecond
)

var contenders = rig.AgainstPeers(rig.Ours)

// Measure is the row.
func Measure(ctx context.Context, l *rig.Lab) (string, error) {
	l.Rounds = min(l.Rounds, 3)
	works, err := releases(ctx)
	if err != nil {
		return "", err
	}
	// The turns overlap, because the peers' take minutes, and nearly all of that is waiting.
	var large *work
	var indexing []float64
	lanes, laneCtx := errgroup.WithContext(ctx)
	lanes.Go(func() error { return measurePeers(laneCtx, l, works) })
	lanes.Go(func() error { return measureOurs(laneCtx, l, works, far) })
	lanes.Go(func() (err error) {
		if err = measureOurs(laneCtx, l, works, near); err != nil {
			return err
		}
		if indexing, err = measureIndex(laneCtx, l); err != nil {
			return err
		}
		large, err = measureChunks(laneCtx, l)
		return err
	})
	if err := lanes.Wait(); err != nil {
		return "", err
	}

	t := rig.NewTable(slices.Concat([]string{"Seconds", "Origin"}, rig.Each(contenders, rig.Contender.String), []string{"Times the best peer", "Times the origin bytes"})...)
	for _, w := range slices.Concat(works, []*work{large}) {
		t.Add(slices.Concat([]string{w.title, fmt.Sprintf("%d ms", w.distance.Milliseconds())}, rig.Each(w.seconds, rig.Spread),
			[]string{rig.Figure(w.speedUp()), rig.Figure(rig.Median(w.bytes) / w.needed())})...)
	}
	speedUps := rig.Each(works, (*work).speedUp)
	t.Score("A new release, the worst trace", bestPeer, slices.Min(speedUps), 2)
	t.Score("A new release, the median trace", bestPeer, rig.Median(speedUps), 3)
	t.Score("A large chunked file", bestPeer, large.speedUp(), 2)
	fetched := rig.Sum(rig.Each(works, func(w *work) float64 { return rig.Median(w.bytes) }))
	return t.Finish(fmt.Sprintf("%s, but one for the peers on a release. All releases together took %s times the origin bytes. A catalog of %s entries was indexed in %s s",
		l.RoundCount(), rig.Figure(fetched/rig.Sum(rig.Each(works, (*work).needed))), rig.Whole(largeCatalog), rig.Spread(indexing))), nil
}

// A work is one job at one distance, and what it took.
type work struct {
	*release.Release
	title    string
	distance time.Duration
	// seconds is by contender and then by round. bytes is what the origin sent to CacheProxy, by round.
	seconds [][]float64
	bytes   []float64
}

func newWork(r *release.Release, title string, distance time.Duration) *work {
	return &work{Release: r, title: title, distance: distance, seconds: make([][]float64, len(contenders))}
}

func (w *work) reads() []rig.Object {
	return append([]rig.Object{rig.File(w.Catalog.Path, w.Catalog.Body)}, rig.Each(w.Reads, rig.Generated)...)
}

func (w *work) needed() float64 {
	return rig.Sum(rig.Each(w.reads(), func(o rig.Object) float64 { return float64(o.Size) }))
}

func (w *work) speedUp() float64 {
	medians := rig.Each(w.seconds, rig.Median)
	return slices.Min(medians[1:]) / medians[0]
}

// run gives a contender a turn, with an empty cache and an origin of its own.
func (w *work) run(ctx context.Context, settings rig.Settings, contender int) error {
	_, err := rig.Measure(ctx, settings, func(ctx context.Context, l *rig.Lab) (string, error) {
		w.Publish(l.Origin.Stratum1)
		caches, err := l.Start(ctx, contenders[contender])
		if err != nil {
			return "", err
		}
		l.Origin.SetLatency(w.distance)
		before := l.Origin.Bytes()
		wait, err := caches[0].RunJobs(ctx, w.reads())
		if err == nil && wait.Failed > 0 {
			err = fmt.Errorf("%s: a read failed in %s", contenders[contender], w.title)
		}
		w.seconds[contender] = append(w.seconds[contender], wait.Seconds)
		if contender == 0 {
			// What is still being fetched ahead counts too.
			for sent := int64(-1); sent != l.Origin.Bytes(); rig.Sleep(ctx, 2*w.distance) {
				sent = l.Origin.Bytes()
			}
			w.bytes = append(w.bytes, float64(l.Origin.Bytes()-before))
		}
		return "", err
	})
	return err
}

func releases(ctx context.Context) (works []*work, err error) {
	for _, program := range release.Programs {
		trace, err := release.Load(program.Name)
		if err != nil {
			return nil, err
		}
		r, err := release.New(ctx, trace)
		if err != nil {
			return nil, err
		}
		title := fmt.Sprintf("%s, %s reads", program.Title, rig.Whole(len(r.Reads)))
		if !program.Tuned {
			title += " (not tuned to)"
		}
		for _, distance := range []time.Duration{near, far} {
			works = append(works, newWork(r, title, distance))
		}
	}
	return works, nil
}

func measureOurs(ctx context.Context, l *rig.Lab, works []*work, distance time.Duration) error {
	for round := range l.Rounds {
		log.Printf("  new releases %s away, round %d", distance, round+1)
		for _, w := range works {
			if w.distance != distance {
				continue
			}
			if err := w.run(ctx, l.Settings, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// measurePeers runs each peer on three works at a time, the longest first.
func measurePeers(ctx context.Context, l *rig.Lab, works []*work) error {
	works = slices.SortedFunc(slices.Values(works), func(a, b *work) int {
		return len(b.Reads)*int(b.distance) - len(a.Reads)*int(a.distance)
	})
	peers, ctx := errgroup.WithContext(ctx)
	peers.SetLimit(3 * (len(contenders) - 1))
	for _, w := range works {
		for contender := 1; contender < len(contenders); contender++ {
			peers.Go(func() error { return w.run(ctx, l.Settings, contender) })
		}
	}
	return peers.Wait()
}

func measureChunks(ctx context.Context, l *rig.Lab) (*work, error) {
	log.Print("  a chunked file")
	const size = chunks * release.ChunkSize
	r, err := release.New(ctx, release.Trace{{Path: "large", Size: size, Stored: size, Turn: 1}})
	if err != nil {
		return nil, err
	}
	w := newWork(r, fmt.Sprintf("A file of %d chunks of %d MiB", chunks, release.ChunkSize/rig.MiB), far)
	for turn := range l.Rounds * len(contenders) {
		if err := w.run(ctx, l.Settings, (turn+turn/len(contenders))%len(contenders)); err != nil {
			return nil, err
		}
	}
	return w, nil
}
