package squid

import "cacheproxy.dev/cacheproxy/operator/internal/engine"

// outcome is a way to answer a request other than from Squid's memory.
type outcome struct {
	Name string
	// CacheStatus is what follows "cacheproxy; " in that header.
	CacheStatus string
	// Reported is set if Squid may learn of it from headerOutcome.
	Reported bool
	result   engine.Result
}

// The outcomes that the gate reports, besides the tiers.
const (
	outcomeBypass        = "bypass"
	outcomeFailedRefresh = "failed_refresh"
	outcomePath          = "path"
	outcomeOverload      = "overload"
	outcomeRequest       = "request"
)

const refused = "detail=refused"

var outcomes = []outcome{
	{"miss", "fwd=miss", false, engine.Miss},
	{outcomeBypass, "fwd=bypass", true, engine.Pass},
	{outcomeFailedRefresh, "fwd=miss", true, engine.Miss},
	{"disk", "detail=disk; hit", true, engine.Hit},
	{"memory", "detail=memory; hit", true, engine.Hit},
	{"client", refused, false, engine.RefusedClient},
	{"method", refused, false, engine.RefusedMethod},
	{"loop", refused, false, engine.RefusedPath},
	{outcomePath, refused, true, engine.RefusedPath},
	{outcomeOverload, refused, true, engine.RefusedOverload},
	{outcomeRequest, refused, true, engine.RefusedRequest},
}
