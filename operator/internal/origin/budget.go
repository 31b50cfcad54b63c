package origin

import (
	"sync"
	"time"
)

// The hedge budget, in tokens. A busy link delays every request, and hedges would only add to its
// load. So hedging a server that is still sending is limited to a burst of 8 and 5% of requests.
const (
	budgetCapacity = 160
	// Each completed request earns one token.
	silentServerCost = 5
	activeServerCost = 20
)

// Budget limits the requests that are sent beside one that is still running.
type Budget struct {
	mu    sync.Mutex
	spent int
}

// Acquire pays for a hedge of a request that has waited for server for a duration. It is free once
// the server is known to be worse than the alternative, and once the client needs it to succeed at all.
func (b *Budget) Acquire(server, alternative *Server, waited time.Duration) (cost int, ok bool) {
	isWorse := (!server.Healthy() || server.isSlow()) && alternative.Healthy() && !alternative.isSlow()
	switch {
	case isWorse || waited >= retryDelay:
		return 0, true
	case server.isSilent(waited):
		cost = silentServerCost
	default:
		cost = activeServerCost
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.spent+cost > budgetCapacity {
		return 0, false
	}
	b.spent += cost
	return cost, true
}

// Refund returns tokens to the budget.
func (b *Budget) Refund(tokenCount int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = max(b.spent-tokenCount, 0)
}
