package snapshot

import (
	"slices"
	"time"
)

const ms = time.Millisecond

// Bounds are the upper bounds of a Histogram's buckets.
var Bounds = [...]time.Duration{
	1 * ms, 2 * ms, 5 * ms, 10 * ms, 20 * ms, 35 * ms, 50 * ms, 75 * ms, 100 * ms, 150 * ms, 250 * ms, 500 * ms,
	1000 * ms, 2500 * ms, 5000 * ms, 10_000 * ms, 30_000 * ms, 120_000 * ms,
}

// Histogram counts durations.
type Histogram struct {
	// Buckets has a count for each of Bounds, and a last one for all that is longer.
	Buckets      [len(Bounds) + 1]uint64 `json:"buckets"`
	Microseconds uint64                  `json:"microseconds"`
}

// Observe counts one duration.
func (h *Histogram) Observe(elapsed time.Duration) {
	bucket, _ := slices.BinarySearch(Bounds[:], elapsed)
	h.Buckets[bucket]++
	h.Microseconds += uint64(max(elapsed.Microseconds(), 0))
}

// Count is the number of durations.
func (h Histogram) Count() uint64 {
	var count uint64
	for _, n := range h.Buckets {
		count += n
	}
	return count
}

// Quantile estimates the duration that the share q of all stayed under. It is 0 with none counted.
func (h Histogram) Quantile(q float64) time.Duration {
	rank := q * float64(h.Count())
	if rank == 0 {
		return 0
	}
	var lower time.Duration
	for i, upper := range Bounds {
		count := float64(h.Buckets[i])
		if rank <= count {
			return lower + time.Duration(float64(upper-lower)*rank/count)
		}
		rank -= count
		lower = upper
	}
	return lower
}

func (h Histogram) combine(other Histogram, op func(a, b uint64) uint64) Histogram {
	for i := range h.Buckets {
		h.Buckets[i] = op(h.Buckets[i], other.Buckets[i])
	}
	h.Microseconds = op(h.Microseconds, other.Microseconds)
	return h
}
