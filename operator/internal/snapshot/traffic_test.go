package snapshot

import (
	"reflect"
	"testing"
	"time"
)

func timed(count int, elapsed time.Duration) (h Histogram) {
	for range count {
		h.Observe(elapsed)
	}
	return h
}

func TestMedianTimeCountsHitsAsInstant(t *testing.T) {
	for name, c := range map[string]struct {
		traffic  Traffic
		from, to time.Duration
	}{
		"no requests":   {Traffic{}, 0, 0},
		"mostly hits":   {Traffic{Requests: 10, Hits: 6, Fetches: timed(4, 90*ms)}, 0, 0},
		"mostly misses": {Traffic{Requests: 10, Hits: 2, Fetches: timed(8, 90*ms)}, 75 * ms, 100 * ms},
		"off the scale": {Traffic{Requests: 1, Fetches: timed(1, time.Hour)}, 2 * time.Minute, 2 * time.Minute},
	} {
		if got := c.traffic.MedianTime(); got < c.from || got > c.to {
			t.Errorf("%s: got %v, want %v to %v", name, got, c.from, c.to)
		}
	}
}

func TestPlusAndSinceCoverEveryField(t *testing.T) {
	var one Traffic
	for field, value := range reflect.ValueOf(&one).Elem().Fields() {
		if field.Type == reflect.TypeFor[Histogram]() {
			value.Set(reflect.ValueOf(timed(1, ms)))
		} else {
			value.SetUint(1)
		}
	}
	if two := one.Plus(one); two == one || two.Since(one) != one {
		t.Errorf("twice %+v, less once, is %+v", one, two.Since(one))
	}
}
