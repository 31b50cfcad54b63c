package rig

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// A job reads through one proxy, and knows every origin. It fails over as the real clients do: on an
// error status, and on silence or a closed connection once it has no other proxy, it names the
// next server, and stays with it. It leaves out their repeats and pauses, which would only add to
// the time of a cache that makes it fail over.
type job struct {
	*Client
	servers []string
	current int
}

var errFailedRead = errors.New("no server gave it")

func (j *job) read(o Object) error {
	j.Patience = sim.CVMFSPatience
	if isFrontier(o.Path) {
		j.Patience = sim.FrontierPatience
	}
	for range j.servers {
		j.host = j.servers[j.current]
		reused := j.Open()
		status, _, err := j.Get(o)
		if reused && status == 0 && !errors.Is(err, os.ErrDeadlineExceeded) {
			// The cache had closed an idle connection.
			status, _, err = j.Get(o)
		}
		if errors.Is(err, ErrWrongBody) || (err == nil && status == http.StatusOK) {
			return err
		}
		j.current = (j.current + 1) % len(j.servers)
	}
	return errFailedRead
}

// A Wait is what some jobs went through.
type Wait struct {
	// Seconds is the sum of the jobs' times.
	Seconds float64
	// Failed is the number of jobs that ended at a read that failed. Their time so far counts.
	Failed int
	// Fetched is the number of requests that the origins had meanwhile.
	Fetched int64
}

// Plus is both waits together.
func (w Wait) Plus(other Wait) Wait {
	return Wait{w.Seconds + other.Seconds, w.Failed + other.Failed, w.Fetched + other.Fetched}
}

// RunJobs starts a job for each trace, all at once. Each reads one object after another. A wrong
// body is an error.
func (c *Cache) RunJobs(ctx context.Context, traces ...[]Object) (Wait, error) {
	var waited, failed atomic.Int64
	before := c.lab.Fetched()
	group, ctx := errgroup.WithContext(ctx)
	for _, trace := range traces {
		group.Go(func() error {
			j := job{Client: c.Client(), servers: Each(c.lab.Origins, (*Origin).Address)}
			defer j.Close()
			defer func(start time.Time) { waited.Add(int64(time.Since(start))) }(time.Now())
			for _, o := range trace {
				err := errors.Join(ctx.Err(), j.read(o))
				if errors.Is(err, errFailedRead) {
					failed.Add(1)
					return nil
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return Wait{time.Duration(waited.Load()).Seconds(), int(failed.Load()), c.lab.Fetched() - before}, err
}
