package cli

import (
	"slices"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// rates are one replica's counts a second, between two of its own readings.
type rates struct {
	Services  map[plan.Service]flow `json:"services"`
	Refusals  float64               `json:"refusalsPerSecond"`
	Evictions float64               `json:"evictionsPerSecond"`
	Cores     float64               `json:"cores"`
	Origins   []originFlow          `json:"origins"`
}

type flow struct {
	Requests float64 `json:"requestsPerSecond"`
	Hits     float64 `json:"hitsPerSecond"`
	Errors   float64 `json:"errorsPerSecond"`
	Bytes    float64 `json:"bytesPerSecond"`
}

func (f flow) plus(other flow) flow {
	return flow{f.Requests + other.Requests, f.Hits + other.Hits, f.Errors + other.Errors, f.Bytes + other.Bytes}
}

type originFlow struct {
	Service  plan.Service `json:"service"`
	Address  string       `json:"address"`
	Requests float64      `json:"requestsPerSecond"`
	Errors   float64      `json:"errorsPerSecond"`
	Bytes    float64      `json:"bytesPerSecond"`
}

// ratesBetween is nil unless now is a later reading of the same process as before.
func ratesBetween(before, now *snapshot.Snapshot) *rates {
	if before == nil || !before.Started.Equal(now.Started) || !now.Time.After(before.Time) {
		return nil
	}
	elapsed := now.Time.Sub(before.Time)
	rate := func(before, now uint64) float64 { return float64(now-min(before, now)) / elapsed.Seconds() }
	r := &rates{
		Services:  map[plan.Service]flow{},
		Refusals:  rate(before.Refused(), now.Refused()),
		Evictions: rate(before.Engine.Evictions, now.Engine.Evictions),
		Cores:     float64(max(now.Process.CPU-before.Process.CPU, 0)) / float64(elapsed),
	}
	for service, t := range now.Traffic {
		was := before.Traffic[service]
		r.Services[service] = flow{rate(was.Requests, t.Requests), rate(was.Hits, t.Hits), rate(was.Errors, t.Errors), rate(was.BytesOut, t.BytesOut)}
	}
	for _, o := range now.Origins {
		var was snapshot.Origin
		if i := slices.IndexFunc(before.Origins, func(b snapshot.Origin) bool { return sameOrigin(&b, &o) }); i >= 0 {
			was = before.Origins[i]
		}
		r.Origins = append(r.Origins, originFlow{o.Service, o.Address, rate(was.Requests, o.Requests), rate(was.Errors, o.Errors), rate(was.BytesIn, o.BytesIn)})
	}
	return r
}
