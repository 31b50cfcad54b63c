// Package snapshot is one reading of a cache pod's state. It is the body of /status, and every
// other output is derived from it.
package snapshot

import (
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// Snapshot is one reading. Its counters run from Started, and fall neither at a reload nor when the
// engine restarts.
type Snapshot struct {
	Time    time.Time `json:"time"`
	Started time.Time `json:"started"`

	Name string `json:"name"`
	Site string `json:"site,omitempty"`
	// Instance is the host's name, which in Kubernetes is the pod's.
	Instance string         `json:"instance"`
	Version  string         `json:"version"`
	Services []plan.Service `json:"services"`

	Ready    bool   `json:"ready"`
	Draining bool   `json:"draining"`
	Config   Config `json:"config"`

	// Traffic has an entry for each service that is on, or that was and has served requests.
	Traffic map[plan.Service]Traffic `json:"traffic"`
	// Refusals counts the requests that were not served, by reason. They are no part of Traffic.
	Refusals map[engine.Result]uint64 `json:"refusals"`
	// Windows are the last 1, 5 and 60 minutes, of all services together.
	Windows Windows `json:"windows"`

	Origins      []Origin      `json:"origins"`
	OriginGroups []OriginGroup `json:"originGroups"`
	// Upstream sums all origins, also those that a reload has since removed.
	Upstream Upstream `json:"upstream"`

	Replicas Replicas `json:"replicas"`
	// Disk is nil without a disk tier.
	Disk *Disk `json:"disk,omitempty"`
	// ReadAhead is nil without CVMFS.
	ReadAhead *ReadAhead `json:"readAhead,omitempty"`
	// Gateway is nil in a site cache.
	Gateway      *Gateway      `json:"gateway,omitempty"`
	Certificates []Certificate `json:"certificates,omitempty"`

	Engine  Engine  `json:"engine"`
	Process Process `json:"process"`
	Outputs Outputs `json:"outputs"`
}

// Total is the traffic of all services together.
func (s *Snapshot) Total() Traffic {
	var total Traffic
	for _, traffic := range s.Traffic {
		total = total.Plus(traffic)
	}
	return total
}

// Refused is the number of refusals, whatever their reason.
func (s *Snapshot) Refused() uint64 {
	var total uint64
	for _, count := range s.Refusals {
		total += count
	}
	return total
}

// Config says which configuration runs. Revisions are those of document.Revision.
type Config struct {
	// Applied is the last revision that was applied whole. It is empty in a pod that started on a
	// fallback for the varnish block.
	Applied string `json:"applied"`
	// Rejected is set while the file's present content is refused.
	Rejected *Rejection `json:"rejected,omitempty"`
	// RestartNeeded is set when the applied revision asks for sizes that only a restart brings.
	RestartNeeded bool `json:"restartNeeded,omitempty"`

	Reloads       uint64 `json:"reloads"`
	FailedReloads uint64 `json:"failedReloads"`
}

// Rejection is a revision that was refused, and why.
type Rejection struct {
	Revision string `json:"revision"`
	Message  string `json:"message"`
}

// Destinations is the Address under which all destinations are counted together.
const Destinations = "destinations"

// Origin is what the fetcher knows of one origin. Its counters leave out probes.
type Origin struct {
	Service plan.Service `json:"service"`
	// Address is the host and port.
	Address string `json:"address"`
	Healthy bool   `json:"healthy"`
	// Latency is a moving average of the time to the answer's headers; 0 until one came.
	Latency   time.Duration `json:"latency"`
	LastError string        `json:"lastError,omitempty"`

	Requests uint64 `json:"requests"`
	Errors   uint64 `json:"errors"`
	BytesIn  uint64 `json:"bytesIn"`
	BytesOut uint64 `json:"bytesOut"`
	// Failovers counts the requests that went on to another origin after this one.
	Failovers uint64 `json:"failovers"`
	BadHashes uint64 `json:"badHashes"`
}

// OriginGroup counts the healthy origins for the repositories or servlets that match a pattern.
// The pattern "*" stands for those that match no other.
type OriginGroup struct {
	Service plan.Service `json:"service"`
	Pattern string       `json:"pattern"`
	Healthy uint64       `json:"healthy"`
}

// Upstream is the traffic with all origins.
type Upstream struct {
	Requests uint64 `json:"requests"`
	Errors   uint64 `json:"errors"`
	BytesIn  uint64 `json:"bytesIn"`
	BytesOut uint64 `json:"bytesOut"`
}

// Engine is the cache program's state.
type Engine struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Up is false, and Error says why, while its counters cannot be read. Its gauges are then zero.
	Up    bool   `json:"up"`
	Error string `json:"error,omitempty"`

	Restarts           uint64 `json:"restarts"`
	Evictions          uint64 `json:"evictions"`
	WorkspaceOverflows uint64 `json:"workspaceOverflows"`

	Stores      []Store `json:"stores"`
	Objects     uint64  `json:"objects"`
	Threads     uint64  `json:"threads"`
	Connections uint64  `json:"connections"`
	InFlight    uint64  `json:"inFlight"`

	// Native are the program's own counters, which start again when it does. They are too many for /status.
	Native map[string]engine.Counter `json:"-"`
}

// Store is one RAM store, in bytes.
type Store struct {
	Name string `json:"name"`
	Size uint64 `json:"size"`
	Used uint64 `json:"used"`
}

// Memory sums the stores.
func (e *Engine) Memory() (used, size uint64) {
	for _, store := range e.Stores {
		used += store.Used
		size += store.Size
	}
	return used, size
}

// Process is what this program and the engine's processes use together.
type Process struct {
	CPU time.Duration `json:"cpu"`
	// PageFaults are those that had to read from disk.
	PageFaults uint64 `json:"pageFaults"`
	// Memory is resident, in bytes.
	Memory     uint64 `json:"memory"`
	PeakMemory uint64 `json:"peakMemory"`

	Descriptors     uint64 `json:"descriptors"`
	PeakDescriptors uint64 `json:"peakDescriptors"`
	// FreeDescriptors is how many more the process nearest to its limit may open.
	FreeDescriptors uint64 `json:"freeDescriptors"`
}

// Outputs counts the work of monitoring itself.
type Outputs struct {
	LogLines        uint64 `json:"logLines"`
	DroppedLogLines uint64 `json:"droppedLogLines"`

	SNMPAnswers uint64 `json:"snmpAnswers"`
	// SNMPIgnored counts packets that got silence: a wrong source or community, or malformed.
	SNMPIgnored uint64 `json:"snmpIgnored"`

	ElasticsearchPosts    uint64 `json:"elasticsearchPosts"`
	ElasticsearchFailures uint64 `json:"elasticsearchFailures"`
}
