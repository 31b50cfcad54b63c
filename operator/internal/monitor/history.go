package monitor

import (
	"slices"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

const (
	sampleEvery = 10 * time.Second
	maxSamples  = int(time.Hour/sampleEvery) + 2
)

type sample struct {
	time    time.Time
	traffic snapshot.Traffic
	cpu     time.Duration
}

func sampleOf(s *snapshot.Snapshot) sample {
	return sample{time: s.Time, traffic: s.Total(), cpu: s.Process.CPU}
}

// history holds an hour of samples, oldest first, and never none.
type history struct {
	mu      sync.Mutex
	samples []sample
}

func (h *history) add(s sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.samples) == maxSamples {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
	h.samples = append(h.samples, s)
}

// windows measures each window from the last sample before it began, so it may be sampleEvery too long.
func (h *history) windows(now sample) (windows snapshot.Windows) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, minutes := range snapshot.WindowMinutes {
		began := now.time.Add(-time.Duration(minutes) * time.Minute)
		at, exact := slices.BinarySearchFunc(h.samples, began, func(s sample, t time.Time) int { return s.time.Compare(t) })
		if !exact {
			at = max(at-1, 0)
		}
		first := &h.samples[at]
		windows[i] = snapshot.Window{
			Minutes: minutes,
			Traffic: now.traffic.Since(first.traffic),
			Cores:   (now.cpu - first.cpu).Seconds() / max(now.time.Sub(first.time), time.Second).Seconds(),
		}
	}
	return windows
}
