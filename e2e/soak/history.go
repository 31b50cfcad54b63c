package main

import (
	"slices"
	"sync"
	"time"
)

// publishInterval is how often the repository and the database change.
const publishInterval = 10 * time.Second

// history knows since when the origins have had each version of their data. The first is 1.
type history struct {
	mu    sync.Mutex
	since []time.Time
}

// advance has the origins take the next version.
func (h *history) advance(install func(version int)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	install(len(h.since) + 1)
	h.since = append(h.since, time.Now())
}

// at is the version of that time.
func (h *history) at(t time.Time) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	version, _ := slices.BinarySearchFunc(h.since, t, time.Time.Compare)
	return max(version, 1)
}

func (h *history) newest() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.since)
}
