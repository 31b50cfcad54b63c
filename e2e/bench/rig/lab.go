package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// A Lab is one row's origins and caches. A change to its fields holds for the caches that start after it.
type Lab struct {
	Settings
	// Origin is the first of Origins.
	Origin  *Origin
	Origins []*Origin
	// Frontier makes CacheProxy serve Frontier besides CVMFS, which takes a part of its store.
	Frontier bool

	caches []*Cache
	seeds  atomic.Uint64
}

// Measure runs a row in a new lab with one origin, and clears up after it.
func Measure(ctx context.Context, s Settings, row Row) (string, error) {
	l := &Lab{Settings: s}
	l.Origin = l.AddOrigin()
	defer func() {
		l.StopCaches()
		for _, o := range l.Origins {
			o.server.CloseClientConnections()
			o.server.Close()
		}
	}()
	return row(ctx, l)
}

// AddOrigin starts another origin. It has the objects that are published from now on.
func (l *Lab) AddOrigin() *Origin {
	o := startOrigin(nil)
	l.Origins = append(l.Origins, o)
	return o
}

// Publish puts on every origin a CVMFS object that no cache has seen.
func (l *Lab) Publish(size int) Object {
	made := sim.NewObject(l.seeds.Add(1), int64(size), sim.SHA1)
	for _, o := range l.Origins {
		o.Add(made)
	}
	return Generated(made)
}

// PublishAll is Publish for each size.
func (l *Lab) PublishAll(sizes []int) []Object { return Each(sizes, l.Publish) }

// Start starts a cache for each contender. They run until StopCaches or the end of the row.
func (l *Lab) Start(ctx context.Context, contenders ...Contender) ([]*Cache, error) {
	group := make([]*Cache, len(contenders))
	for i, contender := range contenders {
		dir, err := os.MkdirTemp(l.Dir, "")
		if err == nil {
			err = os.Chmod(dir, 0o777)
		}
		if err != nil {
			return nil, err
		}
		group[i] = newCache(l, contender, dir, group)
	}
	for _, c := range group {
		l.caches = append(l.caches, c)
		if err := c.start(ctx); err != nil {
			return nil, err
		}
	}
	return group, nil
}

// StopCaches stops every cache, and removes its files.
func (l *Lab) StopCaches() {
	for _, c := range l.caches {
		if c.process != nil {
			c.Stop()
		}
		_ = os.RemoveAll(c.Dir)
	}
	l.caches = nil
}

// Fetched is the number of requests for objects and queries that the origins have had.
func (l *Lab) Fetched() (requests int64) {
	for _, o := range l.Origins {
		requests += o.requests.Load()
	}
	return requests
}

// OnlyHits runs work, and fails if anything was fetched meanwhile. It takes no cache's word for a hit.
func (l *Lab) OnlyHits(work func() error) error {
	before := l.Fetched()
	err := work()
	if misses := l.Fetched() - before; misses > 0 {
		return errors.Join(err, fmt.Errorf("%d requests that should have been hits reached an origin", misses))
	}
	return err
}

// Interleave gives each cache one turn a round, so that a change in the machine's speed falls on
// all alike. Each round starts with another cache. The result is by cache, then by round.
func Interleave[C, T any](rounds int, caches []C, turn func(c C, round int) (T, error)) ([][]T, error) {
	results := make([][]T, len(caches))
	for round := range rounds {
		for offset := range caches {
			i := (round + offset) % len(caches)
			result, err := turn(caches[i], round)
			if err != nil {
				return nil, fmt.Errorf("%v: %w", caches[i], err)
			}
			results[i] = append(results[i], result)
		}
	}
	return results, nil
}

// Fresh is Interleave with a new cache for every turn.
func Fresh[T any](ctx context.Context, l *Lab, contenders []Contender, turn func(c *Cache, round int) (T, error)) ([][]T, error) {
	return Interleave(l.Rounds, contenders, func(contender Contender, round int) (result T, err error) {
		defer l.StopCaches()
		caches, err := l.Start(ctx, contender)
		if err != nil {
			return result, err
		}
		return turn(caches[0], round)
	})
}
