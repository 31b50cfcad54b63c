package snmp

import (
	"cmp"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// The indexes of counters and gauges. Replicas of different versions exchange both, so add only at the end.
const (
	requests = iota
	hits
	clientErrors
	clientBytesIn
	clientBytesOut
	originRequests
	originErrors
	originBytesIn
	originBytesOut
	cpuMilliseconds
	pageFaults
	diskReads
	numCounters
)

const (
	storeUsed = iota
	storeSize
	memory
	peakMemory
	objects
	connections
	descriptors
	peakDescriptors
	freeDescriptors
	diskUsed
	diskSize
	numGauges
)

// counters only rise, and outlive the replica that counted them.
type counters [numCounters]uint64

// usage describes a replica's present, and ends with it.
type usage struct {
	Gauges  [numGauges]uint64 `json:"gauges"`
	Windows snapshot.Windows  `json:"windows"`
}

// totals are what the tree shows: all replicas as one cache.
type totals struct {
	name, site, software, version string

	uptime   time.Duration
	counters counters
	usage
}

func diskOf(s *snapshot.Snapshot) *snapshot.Disk { return cmp.Or(s.Disk, &snapshot.Disk{}) }

func countersOf(s *snapshot.Snapshot) counters {
	traffic := s.Total()
	return counters{
		// Squid counts a refusal as a request and as an error.
		requests:        traffic.Requests + s.Refused(),
		hits:            traffic.Hits,
		clientErrors:    traffic.Errors + s.Refused(),
		clientBytesIn:   traffic.BytesIn,
		clientBytesOut:  traffic.BytesOut,
		originRequests:  s.Upstream.Requests,
		originErrors:    s.Upstream.Errors,
		originBytesIn:   s.Upstream.BytesIn,
		originBytesOut:  s.Upstream.BytesOut,
		cpuMilliseconds: uint64(s.Process.CPU.Milliseconds()),
		pageFaults:      s.Process.PageFaults,
		diskReads:       diskOf(s).Hits,
	}
}

func usageOf(s *snapshot.Snapshot) usage {
	used, size := s.Engine.Memory()
	return usage{Windows: s.Windows, Gauges: [numGauges]uint64{
		storeUsed:       used,
		storeSize:       size,
		memory:          s.Process.Memory,
		peakMemory:      s.Process.PeakMemory,
		objects:         max(s.Engine.Objects, diskOf(s).Objects), // Most of what is in RAM is on disk too.
		connections:     s.Engine.Connections,
		descriptors:     s.Process.Descriptors,
		peakDescriptors: s.Process.PeakDescriptors,
		freeDescriptors: s.Process.FreeDescriptors,
		diskUsed:        diskOf(s).Used,
		diskSize:        diskOf(s).Size,
	}}
}

func (c *counters) add(other counters) {
	for i, value := range other {
		c[i] += value
	}
}

func (c *counters) raiseTo(other counters) {
	for i, value := range other {
		c[i] = max(c[i], value)
	}
}

func (u *usage) add(other *usage) {
	for i, value := range other.Gauges {
		u.Gauges[i] += value
	}
	for i, window := range other.Windows {
		u.Windows[i].Traffic = u.Windows[i].Traffic.Plus(window.Traffic)
		u.Windows[i].Cores += window.Cores
	}
}
