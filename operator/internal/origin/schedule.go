package origin

import (
	"errors"
	"slices"
	"time"
)

const (
	// scheduleInterval is how often a request that has waited for minHedgeDelay is reconsidered.
	scheduleInterval = 25 * time.Millisecond

	// The hedge delay is four times the latency, within these limits.
	minHedgeDelay = 300 * time.Millisecond
	maxHedgeDelay = 3 * time.Second
	// retryDelay is the idle time after which a request is repeated on a new connection, or a query
	// on another server. It leaves time to respond within the 10 s of a Frontier client,
	// and of a CVMFS client's two attempts. A servlet that runs a query sends a keep-alive every 5 s.
	retryDelay = 8500 * time.Millisecond
	// retryPause precedes the one retry of servers that gave no response. It is the mean backoff of a
	// CVMFS client, whose own retry a 403 would take away.
	retryPause = time.Second

	// queryConnectTimeout is how long a costly request waits for a connection if there is another target.
	queryConnectTimeout = 700 * time.Millisecond
	// SlowQuery is how long a costly request can run and still be repeated elsewhere when it fails.
	SlowQuery = 2 * time.Second

	// OptionalTimeout is how long a healthy server has if the client's result does not depend on it.
	OptionalTimeout = 3 * time.Second
	// overloadTimeout replaces the request's timeout while the cache is short of fetch capacity.
	overloadTimeout = 10 * time.Second
)

// schedule starts the attempts that are due. It is false once the race has failed.
func (r *race) schedule() bool {
	elapsed := time.Since(r.start)
	if elapsed >= r.request.Timeout || elapsed >= overloadTimeout && r.request.IsOverloaded != nil && r.request.IsOverloaded() {
		return false
	}
	if len(r.running) == 0 && len(r.waiting) == 0 && !r.planRetry() {
		return false
	}
	if time.Now().Before(r.resumeAt) {
		return true
	}
	for len(r.waiting) > 0 {
		if !r.startNext() {
			break
		}
	}
	// A query is sent to only one of the servers that are down. Probes test the others.
	isExhausted := !slices.ContainsFunc(r.waiting, func(target Target) bool { return !r.request.IsCostly || !target.isDown() })
	if isExhausted && !slices.ContainsFunc(r.running, r.isWorthWaiting) {
		return false
	}
	if isExhausted {
		r.repeatSilent()
	}
	return true
}

// planRetry queues, once, the targets whose failure can be transient. It reports whether there are any.
func (r *race) planRetry() bool {
	if r.hasRetried || r.request.IsSingleAttempt {
		return false
	}
	r.hasRetried = true
	pause := retryPause
	for _, a := range r.attempts {
		isTruncated := a.hasHeaders && !IsVerdict(a.err) || errors.Is(a.err, ErrIncomplete)
		isNewFault := a.wasHealthy && !IsVerdict(a.err) && !errors.Is(a.err, ErrForbidden)
		if isTruncated {
			pause = 0
		}
		if (isTruncated || isNewFault) && r.isAwaited(a.Target) && !slices.ContainsFunc(r.waiting, a.Target.IsSame) {
			r.waiting = append(r.waiting, a.Target)
		}
	}
	r.resumeAt = time.Now().Add(pause)
	return len(r.waiting) > 0
}

// startNext starts an attempt on the next target, if one is due.
func (r *race) startNext() bool {
	// A server can have failed other requests since this one was routed.
	index := 0
	if len(r.attempts) > 0 && !r.waiting[0].Healthy() {
		index = max(0, slices.IndexFunc(r.waiting, func(target Target) bool { return target.IsPreferred() && target.Healthy() }))
	}
	next := r.waiting[index]
	if next.isDown() {
		for _, target := range r.waiting {
			target.requestProbe()
		}
	}
	cost, isDue := r.authorizeHedge(next)
	if !isDue {
		return false
	}
	if len(r.attempts) > 0 {
		r.attempts[len(r.attempts)-1].Target.CountFailover()
	}
	r.waiting = slices.Delete(r.waiting, index, index+1)
	r.startAttempt(next, cost)
	return true
}

// authorizeHedge reports whether next can be started beside the running attempts, and at what cost.
func (r *race) authorizeHedge(next Target) (cost int, isDue bool) {
	var latest *attempt
	for _, a := range r.running {
		if a.Target.isDown() && (!r.request.IsCostly || !next.isDown()) {
			continue
		}
		if latest = a; a.getIdleTime() < r.getHedgeDelay(a, next) || r.request.IsCostly && a.Target.isDown() {
			return 0, false
		}
	}
	switch {
	case latest == nil:
		return 0, true
	case r.request.IsCostly:
		if latest.state.CompareAndSwap(connecting, canceled) {
			latest.cancel(errSlowConnect)
			r.recordFailure(latest, errSlowConnect)
			return 0, true
		}
		return 0, latest.getIdleTime() >= retryDelay
	case r.hasHedged && (latest != r.attempts[len(r.attempts)-1] || !slices.ContainsFunc(r.running, isServerSending)):
		// The hedge that was paid for has failed, or all servers so far are silent.
		return 0, true
	}
	cost, isDue = r.request.Pool.Budget.Acquire(r.running[0].Target.Server, next.Server, latest.getIdleTime())
	r.hasHedged = r.hasHedged || isDue
	return cost, isDue
}

func isServerSending(a *attempt) bool { return !a.Target.isSilent(a.getIdleTime()) }

// getHedgeDelay returns the idle time of an attempt after which next is started too.
func (r *race) getHedgeDelay(a *attempt, next Target) time.Duration {
	switch {
	case r.request.IsCostly && a.state.Load() == connected:
		return retryDelay
	case r.request.IsCostly:
		return queryConnectTimeout
	}
	latency := a.Target.GetLatency()
	if nextLatency := next.GetLatency(); nextLatency > 0 {
		latency = min(latency, nextLatency)
	}
	// From the third attempt on the delay halves, so that a long list is tried within a client's timeout.
	return min(max(4*latency, minHedgeDelay), maxHedgeDelay) >> min(max(0, len(r.running)-2), 3)
}

// isAwaited reports whether the client's result can depend on a target. Once the named server has
// responded, the other targets can only improve on what a plain proxy would return.
func (r *race) isAwaited(target Target) bool {
	return target.IsNamed || !target.IsSpeculative && !r.hasNamedVerdict
}

// isWorthWaiting is false for an attempt that would only delay the client's own failover.
func (r *race) isWorthWaiting(a *attempt) bool {
	// This is enough for a server that has recovered to respond.
	recoveryTimeout := min(max(3*a.Target.GetLatency(), minHedgeDelay), time.Second)
	switch idleTime := a.getIdleTime(); {
	case a.Target.isDown():
		return idleTime < recoveryTimeout
	case r.isAwaited(a.Target):
		return true
	case a.Target.Healthy():
		return idleTime < OptionalTimeout
	default:
		return idleTime < recoveryTimeout
	}
}

// repeatSilent repeats a request on a new connection, with exponential backoff. Clients' retries wait
// for this fetch, so without it one lost request would block its URL for the whole timeout.
func (r *race) repeatSilent() {
	delay := retryDelay << r.repeatCount
	if r.request.IsCostly {
		delay *= 2
	}
	oldest := r.running[0]
	if r.request.IsSingleAttempt || oldest.getIdleTime() < delay {
		return
	}
	cost, ok := r.request.Pool.Budget.Acquire(oldest.Target.Server, oldest.Target.Server, oldest.getIdleTime())
	if !ok {
		return
	}
	var targets []Target
	for _, a := range r.attempts {
		if (a.err == nil || isServerFault(a.err)) && r.isAwaited(a.Target) && !slices.ContainsFunc(targets, a.Target.IsSame) {
			targets = append(targets, a.Target)
		}
	}
	if r.request.IsCostly && len(targets) > 1 {
		targets = targets[r.repeatCount%len(targets):][:1]
	}
	r.repeatCount++
	for _, target := range targets {
		target.route.current().CloseIdleConnections()
		r.startAttempt(target, cost)
	}
}
