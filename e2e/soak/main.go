// Soak runs a cache of three replicas on the kind cluster under checked load, while its origins and
// its pods fail. `make soak` runs it, and docs/soak.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// shortestRun leaves some minutes between the rollouts at the start and at the end.
const shortestRun = 6 * time.Minute

func main() {
	duration := flag.Duration("duration", 30*time.Minute, "how long the load runs")
	seed := flag.Uint64("seed", 1, "picks the faults, their order and the clients' reads")
	flag.Parse()
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	if *duration < shortestRun {
		log.Fatalf("error: the duration must be %s or more", shortestRun)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := soak(ctx, *duration, *seed)
	stop()
	if err != nil {
		log.Fatalf("error: %v", err)
	}
}

func soak(ctx context.Context, duration time.Duration, seed uint64) (err error) {
	// Each user has numbers of its own, so that timing does not change which it gets.
	var streams uint64
	random := func() *rand.Rand {
		streams++
		return rand.New(rand.NewPCG(seed, streams))
	}

	s := &site{repository: newRepository(random()), database: newDatabase()}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.open(ctx); err != nil {
		return err
	}
	log.Printf("The cache is in the namespace %s. Reading through %v for %s", s.cache.Namespace, s.proxies, duration)

	seen := newTally()
	start := time.Now()
	script := &script{site: s, random: random(), tally: seen}
	running, finish := context.WithCancel(ctx)
	defer finish()
	group, running := errgroup.WithContext(running)
	group.Go(func() error { return every(running, publishInterval, s.publish) })
	for _, origins := range []origins{s.stratum1s, s.frontiers} {
		random := random()
		group.Go(func() error { return origins.disturb(running, random, seen) })
	}
	for _, job := range s.jobs(random, seen) {
		group.Go(func() error { return job.run(running) })
	}
	group.Go(func() error {
		defer finish()
		return script.play(running, start.Add(duration))
	})
	verdict := group.Wait()
	if verdict == nil {
		verdict = script.usage.verdict()
	}

	fmt.Println(report(seen, script.usage, time.Since(start), seed))
	if err := errors.Join(verdict, seen.verdict()); err != nil {
		fmt.Println(s.cache.Describe())
		return err
	}
	fmt.Println("PASS")
	return nil
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// every works at a steady rate, until the context ends or the work fails. Turns that it is late for are left out.
func every(ctx context.Context, interval time.Duration, work func() error) error {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
			if err := work(); err != nil && ctx.Err() == nil {
				return err
			}
		}
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

// deal returns items without end, each once before any comes again.
func deal[T any](random *rand.Rand, items []T) func() T {
	var order []int
	return func() T {
		if len(order) == 0 {
			order = random.Perm(len(items))
		}
		item := items[order[0]]
		order = order[1:]
		return item
	}
}
