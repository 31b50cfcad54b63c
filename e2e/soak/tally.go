package main

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"sync"
	"time"
)

// loggedPaths bounds the log of a run in which everything fails.
const loggedPaths = 200

// tally counts what the clients saw, and what was done to the cache.
type tally struct {
	mu       sync.Mutex
	services map[string]*reads
	events   map[string]int
	logged   map[string]bool
}

type reads struct {
	bytes, hits, refreshes int
	retried, failed, wrong int
	milliseconds           []float64
}

type outcome struct {
	answer
	served   bool
	failures []error
	took     time.Duration
}

func newTally() *tally {
	return &tally{services: map[string]*reads{cvmfs: {}, frontier: {}}, events: map[string]int{}, logged: map[string]bool{}}
}

func (t *tally) event(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events[name]++
}

// read checks and counts one read.
func (t *tally) read(service string, r read, o outcome) {
	var wrong error
	if o.served {
		wrong = r.check(o.answer)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	counts := t.services[service]
	counts.milliseconds = append(counts.milliseconds, o.took.Seconds()*1000)
	counts.bytes += len(o.body)
	status := o.header.Get("Cache-Status")
	if strings.HasSuffix(status, "; hit") {
		counts.hits++
	}
	if r.refresh != "" {
		counts.refreshes++
	}
	switch {
	case !o.served:
		counts.failed++
		t.log(r, "FAILED READ", errors.Join(o.failures...))
	case wrong != nil:
		counts.wrong++
		t.log(r, fmt.Sprintf("WRONG ANSWER (%s, through %s, after %s)", status, o.proxy, o.took), wrong)
	case len(o.failures) > 0:
		counts.retried++
	}
}

// log tells of a path's first failure.
func (t *tally) log(r read, what string, err error) {
	if !t.logged[r.path] && len(t.logged) < loggedPaths {
		t.logged[r.path] = true
		log.Printf("%s: %s %s\n%v", what, r.path, r.refresh, err)
	}
}

func (t *tally) verdict() (err error) {
	for service, counts := range t.services {
		if counts.failed+counts.wrong > 0 || counts.hits == 0 {
			err = errors.Join(err, fmt.Errorf("%s had %d failed reads, %d wrong answers and %d hits", service, counts.failed, counts.wrong, counts.hits))
		}
	}
	return err
}
