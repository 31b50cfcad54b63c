// Package engine is what the supervisor and the monitors know of a cache program.
package engine

import (
	"context"
	"errors"
	"net/http"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// Options are what an engine needs besides a plan.
type Options struct {
	// StateDir is an absolute path that this process has to itself.
	StateDir string
	// Listen is the clients' address. ProxyListen, unless empty, is the same behind the PROXY protocol.
	Listen, ProxyListen string
	// Fetcher answers the misses.
	Fetcher http.Handler
	// Record is given each finished request, from one goroutine.
	Record func(Transaction)
}

// ErrRefused marks an error that the plan's own varnish block caused.
var ErrRefused = errors.New("spec.varnish")

// ErrDown marks an error that says that the program is not running, rather than slow.
var ErrDown = errors.New("the engine is not running")

// ErrOvertaken is the cause with which a fetch is cancelled when its answer has come another way.
var ErrOvertaken = errors.New("the answer came another way")

// Engine is a cache program in front of the fetcher.
type Engine interface {
	// Start returns once clients are served. The program is then restarted whenever it dies.
	Start(ctx context.Context, p *plan.Plan) error
	// Apply changes the running program, whole or not at all. The sizing stays as it was at the start.
	Apply(ctx context.Context, p *plan.Plan) error
	// Ready sends a request through the program to the fetcher.
	Ready(ctx context.Context) error
	// RoundTrip sends a request through the program, past the ACL and uncounted.
	http.RoundTripper
	// Stats reads the program's counters.
	Stats(ctx context.Context) (Stats, error)
	// Purge drops the objects whose path and query equal target or, with prefix, start with it.
	Purge(ctx context.Context, target string, prefix bool) error
	// Expire cuts the lifetime of the Frontier answer that is still being stored for a request
	// with this Host and URI. Zero drops it; clients that already read it get all of it.
	Expire(ctx context.Context, host, uri string, lifetime time.Duration) error
	// Drain makes the program close each connection after its next answer.
	Drain(ctx context.Context) error
	// Stop ends the program.
	Stop()
}

// Sharder is an Engine that can share its keys among replicas.
type Sharder interface {
	// SetReplicas names the replicas that own keys. With none, this one owns all.
	SetReplicas(ctx context.Context, replicas []Replica) error
}

// Replica is one owner of keys.
type Replica struct {
	ID string
	// Seat decides which keys.
	Seat string
	Self bool
}

// Stats are an engine's own counters. Those that only rise start again when the program does.
type Stats struct {
	Name    string // "varnish"
	Version string // "7.1.1"
	// Restarts counts the times that the program came back after it died.
	Restarts uint64
	// PIDs are the program's processes.
	PIDs []int

	Stores             []Store
	Objects            uint64
	Evictions          uint64
	Threads            uint64
	Connections        uint64 // open client connections
	InFlight           uint64 // requests being answered
	WorkspaceOverflows uint64

	// Native are all the counters under the program's own names, such as "MAIN.cache_hit". Those of
	// a backend are named "VBE.<backend>.<counter>", and do not fall when the VCL is reloaded.
	Native map[string]Counter
}

// Store is one RAM store, in bytes.
type Store struct {
	Name       string
	Size, Used uint64
}

// Counter is one of a program's own counters.
type Counter struct {
	Value       uint64
	Gauge       bool
	Description string
}

// Result is how a request was answered.
type Result string

// The results. From RefusedClient on, the request was not served.
const (
	Hit  Result = "hit"
	Miss Result = "miss"
	// Pass is a request that went to an origin and was not stored.
	Pass Result = "pass"

	RefusedClient   Result = "client"
	RefusedMethod   Result = "method"
	RefusedPath     Result = "path"
	RefusedOverload Result = "overload"
	// RefusedToken is a request that a gateway's token check did not let in.
	RefusedToken Result = "token"
	// RefusedRequest is a request that was malformed or too large, or that a VCL snippet answered.
	RefusedRequest Result = "request"
)

// Transaction is one finished request of a client. Probes and internal requests make none.
type Transaction struct {
	// ID is what the fetcher saw in HeaderTransaction, if this request reached it.
	ID      uint64
	Service plan.Service // empty when refused before it was known
	Result  Result
	Status  int // 0 when the connection was closed with no answer
	// BytesIn and BytesOut count headers and bodies.
	BytesIn, BytesOut uint64
	// Sample is the URI of a few of the hits, picked at random, when there are replicas.
	Sample string
	// Detail is nil unless the plan has an access log.
	Detail *Detail
}

// Detail is what an access log needs besides. Its strings are the client's, unescaped.
type Detail struct {
	Start    time.Time
	Duration time.Duration

	Client, Method, Host, URI, Protocol       string
	FrontierID, CVMFSInfo, Referer, UserAgent string
}
