package snapshot

import "time"

// Traffic counts the clients' requests that were served. Probes and internal requests are left out.
type Traffic struct {
	// Requests is the sum of Hits, Misses and Passes.
	Requests uint64 `json:"requests"`
	Hits     uint64 `json:"hits"`
	Misses   uint64 `json:"misses"`
	// Passes went to an origin and were not stored.
	Passes uint64 `json:"passes"`
	// Errors got a 5xx status or no answer at all.
	Errors uint64 `json:"errors"`

	// The bytes are of headers and bodies. HitBytes is the part of BytesOut that hits sent.
	BytesIn  uint64 `json:"bytesIn"`
	BytesOut uint64 `json:"bytesOut"`
	HitBytes uint64 `json:"hitBytes"`

	// Fetches times the requests that reached the fetcher, and Revalidations those of them that an
	// origin answered with 304.
	Fetches       Histogram `json:"fetches"`
	Revalidations Histogram `json:"revalidations"`
}

// Plus is the traffic of both.
func (t Traffic) Plus(other Traffic) Traffic {
	return t.combine(other, func(a, b uint64) uint64 { return a + b })
}

// Since is the traffic after an earlier reading of the same pod.
func (t Traffic) Since(earlier Traffic) Traffic {
	return t.combine(earlier, func(a, b uint64) uint64 { return a - min(a, b) })
}

func (t Traffic) combine(o Traffic, op func(a, b uint64) uint64) Traffic {
	return Traffic{
		Requests:      op(t.Requests, o.Requests),
		Hits:          op(t.Hits, o.Hits),
		Misses:        op(t.Misses, o.Misses),
		Passes:        op(t.Passes, o.Passes),
		Errors:        op(t.Errors, o.Errors),
		BytesIn:       op(t.BytesIn, o.BytesIn),
		BytesOut:      op(t.BytesOut, o.BytesOut),
		HitBytes:      op(t.HitBytes, o.HitBytes),
		Fetches:       t.Fetches.combine(o.Fetches, op),
		Revalidations: t.Revalidations.combine(o.Revalidations, op),
	}
}

// HitRatio is the share of requests that were hits, from 0 to 1. It is 0 with no requests.
func (t Traffic) HitRatio() float64 { return ratio(t.Hits, t.Requests) }

// ByteHitRatio is the share of the bytes sent that hits sent, from 0 to 1.
func (t Traffic) ByteHitRatio() float64 { return ratio(t.HitBytes, t.BytesOut) }

// MedianTime is the median time of all requests. Hits are not timed, and count as taking none.
func (t Traffic) MedianTime() time.Duration {
	if t.HitRatio() >= 0.5 || t.Requests == 0 {
		return 0
	}
	return t.Fetches.Quantile((0.5 - t.HitRatio()) / (1 - t.HitRatio()))
}

func ratio(part, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return min(float64(part)/float64(whole), 1)
}

// WindowMinutes are the lengths of Windows.
var WindowMinutes = [...]int{1, 5, 60}

// Windows has a Window for each of WindowMinutes.
type Windows [len(WindowMinutes)]Window

// Window is the recent past, or the pod's whole life if that is shorter.
type Window struct {
	Minutes int     `json:"minutes"`
	Traffic Traffic `json:"traffic"`
	// Cores is the mean number of CPU cores in use.
	Cores float64 `json:"cores"`
}
