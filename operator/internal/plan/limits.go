package plan

import "time"

// Limits on a client's request, in bytes. Frontier's client, which sends the longest, stops at
// 8,192 for the request line and the headers together.
const (
	MaxRequestSize = 12 << 10 // the request line and all headers
	MaxHeaderSize  = 8 << 10  // one header line
)

// Limits on a gateway's requests and answers, in bytes. Tokens and cookies make them larger than a site cache's.
const (
	MaxGatewayHeaders = 32 << 10 // the first line and all headers
	MaxGatewayHeader  = 16 << 10 // one header line
)

// MaxRouteTimeout is the longest that a route may wait for one origin.
const MaxRouteTimeout = 10 * time.Minute

// GetEngineTimeout returns how long an engine waits for the fetcher. It exceeds the fetcher's own
// limits: a body can be silent for Timeout, and so can the request that resumes it.
func (p *Plan) GetEngineTimeout() time.Duration { return 2*p.Timeout + 30*time.Second }
