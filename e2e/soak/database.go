package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const (
	queries      = 5000
	answerMaxAge = 5 * time.Minute
	// staleness is the client's max-stale=1, and the second that a refresh takes to reach all replicas.
	staleness = 2 * time.Second
)

// database is what the Frontier servers hold. Every answer changes with each version.
type database struct {
	servers  []*sim.Frontier
	versions history

	mu sync.Mutex
	// refreshes are the answers that each query's refreshes got.
	refreshes map[string][]refreshed
}

type refreshed struct {
	version int
	at      time.Time
}

func newDatabase() *database {
	d := &database{servers: []*sim.Frontier{sim.NewFrontier(), sim.NewFrontier()}, refreshes: map[string][]refreshed{}}
	for _, server := range d.servers {
		server.SetMaxAge(int(answerMaxAge.Seconds()))
	}
	d.publish()
	return d
}

func (d *database) publish() {
	d.versions.advance(func(version int) {
		for _, server := range d.servers {
			server.SetVersion(version)
		}
	})
}

// next picks a job's next read.
func (d *database) next(random *rand.Rand) read {
	n := popular(random, queries)
	if random.IntN(20) == 0 {
		n = queries + random.IntN(1<<30)
	}
	next := read{path: sim.SizedQuery("conditions"+strconv.Itoa(n), 500<<(n%9))}
	switch random.IntN(100) {
	case 0:
		next.refresh = hardRefresh
	case 1:
		next.refresh = softRefresh
	}
	next.check = func(a answer) error { return d.check(next, a) }
	return next
}

// check wants a true answer that is as new as its Age says, and as new as any refresh has made it.
func (d *database) check(r read, a answer) error {
	version, err := sim.VersionOf(a.header)
	if err != nil {
		return err
	}
	if err := sim.VerifyAnswer(r.path, version, a.body); err != nil {
		return err
	}

	// Age is rounded down.
	seconds, _ := strconv.Atoi(a.header.Get("Age"))
	age := min(time.Duration(seconds+1)*time.Second, answerMaxAge)
	if r.refresh != "" {
		age = 0
	}
	if want := d.versions.at(a.asked.Add(-age - staleness)); version < want {
		return fmt.Errorf("version %d with Age %d, want %d or later", version, seconds, want)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	for _, earlier := range d.refreshes[r.path] {
		if since := a.asked.Sub(earlier.at); since > staleness && version < earlier.version {
			return fmt.Errorf("version %d with Age %d, though a refresh got %d %s before", version, seconds, earlier.version, since)
		}
	}
	if r.refresh != "" {
		d.refreshes[r.path] = append(d.refreshes[r.path], refreshed{version, time.Now()})
	}
	return nil
}
