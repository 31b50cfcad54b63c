package main

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	cvmfs    = "CVMFS"
	frontier = "Frontier"

	cvmfsJobs    = 30
	frontierJobs = 20
	newNameJobs  = 25
	// readInterval makes 300 reads a second in all, while no job has to wait.
	readInterval = 250 * time.Millisecond
)

// A job reads one thing after another.
type job struct {
	*client
	service string
	next    func(*rand.Rand) read
	read    func(read) (answer, bool)
	tally   *tally
}

func (s *site) jobs(random func() *rand.Rand, seen *tally) (jobs []job) {
	for range cvmfsJobs {
		c := &client{proxies: s.proxies, random: random()}
		jobs = append(jobs, job{c, cvmfs, s.repository.next, c.readCVMFS, seen})
	}
	for range newNameJobs {
		c := &client{proxies: s.proxies, random: random()}
		jobs = append(jobs, job{c, cvmfs, s.repository.nextNewName, c.readCVMFS, seen})
	}
	for range frontierJobs {
		c := &client{proxies: s.proxies, random: random()}
		jobs = append(jobs, job{c, frontier, s.database.next, c.readFrontier, seen})
	}
	return jobs
}

func (j job) run(ctx context.Context) error {
	defer j.conn.Close()
	j.restart()
	sleep(ctx, between(j.random, 0, readInterval))
	return every(ctx, readInterval, func() error {
		r, start := j.next(j.random), time.Now()
		j.failures = nil
		a, served := j.read(r)
		j.tally.read(j.service, r, outcome{a, served, j.failures, time.Since(start)})
		if j.random.IntN(100) == 0 {
			j.abandon(j.next(j.random))
			j.restart()
		}
		return nil
	})
}

// abandon leaves in the middle of an answer, as a job that is killed does.
func (j job) abandon(r read) {
	response, err := j.ask(r)
	j.conn.Close()
	if err == nil {
		response.Body.Close()
	}
}

// restart makes it a new job, which picks its proxy anew.
func (j job) restart() { j.proxy = j.random.IntN(len(j.proxies)) }
