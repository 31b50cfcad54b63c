package cli

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// A frame is one screen of top.
type frame struct {
	Time time.Time `json:"time"`
	report[activity]
	// Error says why no replica could be asked this time.
	Error string `json:"error,omitempty"`
}

// activity is what one replica is doing.
type activity struct {
	State       string `json:"state"`
	Connections uint64 `json:"connections"`
	StoredBytes uint64 `json:"storedBytes"`
	StoreSize   uint64 `json:"storeSize"`
	// Rates is nil for a replica that has been read only once.
	Rates *rates `json:"rates,omitempty"`

	reading *snapshot.Snapshot
}

// next is the frame that follows this one.
func (f *frame) next(readings report[snapshot.Snapshot]) *frame {
	previous := map[string]activity{}
	for _, replica := range f.Replicas {
		if replica.Result != nil {
			previous[replica.Name] = *replica.Result
		}
	}
	next := &frame{Time: time.Now(), report: report[activity]{Name: readings.Name, Namespace: readings.Namespace}}
	for _, read := range readings.Replicas {
		entry := replica[activity]{Name: read.Name, Error: read.Error}
		if s, was := read.Result, previous[read.Name]; s != nil {
			entry.Result = &activity{State: stateOf(s), Connections: s.Engine.Connections, Rates: ratesBetween(was.reading, s), reading: s}
			entry.Result.StoredBytes, entry.Result.StoreSize = s.Engine.Memory()
			// A cache gives one reading to all who ask at about the same time.
			if was.reading != nil && was.reading.Time.Equal(s.Time) {
				entry.Result.Rates = was.Rates
			}
		}
		next.Replicas = append(next.Replicas, entry)
	}
	return next
}

func (f *frame) complete() bool {
	return f.Error == "" && !slices.ContainsFunc(f.Replicas, func(r replica[activity]) bool { return r.Result == nil })
}

func (f *frame) describe(p *page) {
	p.linef("%s  %s", f.title(), f.Time.Format(time.TimeOnly))
	if f.Error != "" {
		p.gap()
		p.linef("%s", f.Error)
	}
	var replicas [][]string
	var readings []*snapshot.Snapshot
	var all []*rates
	for _, replica := range f.Replicas {
		a := replica.Result
		if a == nil {
			replicas = append(replicas, []string{replica.Name, stateOf(nil)})
			continue
		}
		replicas = append(replicas, append([]string{replica.Name, a.State, count(a.Connections), share(a.StoredBytes, a.StoreSize)}, a.Rates.cells()...))
		readings = append(readings, a.reading)
		if a.Rates != nil {
			all = append(all, a.Rates)
		}
	}
	p.table([]string{"SERVICE", "REQ/S", "HITS", "SENT/S", "ERRORS/S"}, serviceRates(all))
	p.table([]string{"REPLICA", "STATE", "CONNS", "FULL", "REQ/S", "HITS", "CPU", "EVICT/S", "REFUSE/S"}, replicas)
	p.table([]string{"ORIGIN", "SERVICE", "HEALTH", "LATENCY", "REQ/S", "READ/S", "ERRORS/S"}, originRates(readings, all))
	for _, replica := range f.Replicas {
		if replica.Error != "" {
			p.gap()
			p.linef("%s: %s", replica.Name, replica.Error)
		}
	}
}

func (r *rates) cells() []string {
	if r == nil {
		return slices.Repeat([]string{unknown}, 5)
	}
	var total flow
	for _, service := range r.Services {
		total = total.plus(service)
	}
	return []string{count(total.Requests), share(total.Hits, total.Requests), fmt.Sprintf("%.0f%%", 100*r.Cores), count(r.Evictions), count(r.Refusals)}
}

func serviceRates(replicas []*rates) (rows [][]string) {
	totals := map[plan.Service]flow{}
	for _, r := range replicas {
		for service, f := range r.Services {
			totals[service] = totals[service].plus(f)
		}
	}
	for _, service := range slices.Sorted(maps.Keys(totals)) {
		t := totals[service]
		rows = append(rows, []string{string(service), count(t.Requests), share(t.Hits, t.Requests), size(t.Bytes), count(t.Errors)})
	}
	return rows
}

func originRates(readings []*snapshot.Snapshot, replicas []*rates) (rows [][]string) {
	for _, origin := range mergeOrigins(readings) {
		var total flow
		for _, r := range replicas {
			for _, o := range r.Origins {
				if o.Service == origin.Service && o.Address == origin.Address {
					total = total.plus(flow{Requests: o.Requests, Errors: o.Errors, Bytes: o.Bytes})
				}
			}
		}
		row := []string{origin.Address, string(origin.Service), origin.health(), latency(origin.Latency)}
		if len(replicas) > 0 {
			row = append(row, count(total.Requests), size(total.Bytes), count(total.Errors))
		}
		rows = append(rows, row)
	}
	return rows
}
