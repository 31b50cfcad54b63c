package origin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// Closer is a validated response.
type Closer interface{ Close() }

// Race sends a request to the targets in order, until validate accepts a response. It moves to the
// next target when one fails, and hedges when one is silent. validate can read the body, and can run
// for several targets at once. What it returns for a response that arrives too late is closed.
func Race[T Closer](ctx context.Context, request *Request, targets []Target, validate func(*Response) (T, error)) (winner T, _ *Failure) {
	type result struct {
		attempt *attempt
		value   T
		err     error
	}
	results, done := make(chan result), make(chan struct{})
	defer close(done)
	run := func(a *attempt) {
		outcome := result{attempt: a, err: a.send(request)}
		if outcome.err == nil {
			outcome.value, outcome.err = validate(a.Response)
		}
		if outcome.err != nil {
			a.Close()
		}
		select {
		case results <- outcome:
		case <-done:
			if outcome.err == nil {
				outcome.value.Close()
			}
		}
	}
	r := &race{request: request, start: time.Now(), waiting: slices.Clone(targets), launch: func(target Target) *attempt {
		a := &attempt{Response: newResponse(ctx, target), wasHealthy: target.Healthy()}
		go run(a)
		return a
	}}

	timer := time.NewTimer(minHedgeDelay)
	defer timer.Stop()
	for ctx.Err() == nil && r.schedule() {
		select {
		case outcome := <-results:
			switch {
			case outcome.attempt.err != nil && outcome.err == nil:
				outcome.value.Close()
			case outcome.attempt.err != nil || ctx.Err() != nil && outcome.err != nil:
			case outcome.err != nil:
				outcome.attempt.hasHeaders = outcome.attempt.Status != 0
				r.recordFailure(outcome.attempt, outcome.err)
			default:
				r.finishWithWinner(outcome.attempt)
				return outcome.value, nil
			}
		case <-timer.C:
			timer.Reset(scheduleInterval)
		case <-ctx.Done():
		}
	}
	return winner, r.finishWithFailure(ctx.Err() != nil)
}

// race is the state of one Race. Only the calling goroutine uses it.
type race struct {
	request *Request
	start   time.Time
	launch  func(Target) *attempt
	// waiting are the targets that can still be tried, and skipped those that must not run a slow query again.
	waiting, skipped []Target
	// running are the attempts without a result, and attempts all of them.
	running, attempts []*attempt

	hasNamedVerdict, hasHedged, hasRetried bool
	// resumeAt delays the retry of targets that gave no response.
	resumeAt    time.Time
	repeatCount int
}

type attempt struct {
	*Response
	wasHealthy, hasHeaders bool
	// cost is what it took from the budget.
	cost int
	err  error // nil while it runs
}

func (r *race) startAttempt(target Target, cost int) {
	a := r.launch(target)
	a.cost = cost
	r.running, r.attempts = append(r.running, a), append(r.attempts, a)
}

func (r *race) recordFailure(a *attempt, err error) {
	a.err = err
	a.recordError(err)
	r.running = slices.DeleteFunc(r.running, func(other *attempt) bool { return other == a })
	r.hasNamedVerdict = r.hasNamedVerdict || a.Target.IsNamed && IsVerdict(err)
	if IsMissing(err) && r.request.OnMissing != nil {
		r.request.OnMissing(a.Target)
	}
	if r.hasRunLong(a) {
		// A plain proxy would have run it on the named server.
		r.skipped = append(r.skipped, r.waiting...)
		r.waiting, r.hasRetried = slices.DeleteFunc(r.waiting, func(target Target) bool { return !target.IsNamed }), true
	}
}

// hasRunLong reports whether a failed attempt kept a database at work for long. A busy server's did not.
func (r *race) hasRunLong(a *attempt) bool {
	return r.request.IsCostly && a.state.Load() == connected && time.Since(a.Start) > SlowQuery &&
		!errors.Is(a.err, StatusError(http.StatusServiceUnavailable)) && !IsNotFound(a.err)
}

func (r *race) finishWithWinner(winner *attempt) {
	winner.recordSuccess()
	refund := 1
	if winner.cost > 0 && winner.IsPrompt() {
		refund += winner.cost
	}
	r.request.Pool.Budget.Refund(refund)
	for _, a := range r.attempts {
		switch {
		case a == winner:
		case a.err == nil:
			// On a congested link a hedge can win by chance, which says nothing about a server that is sending.
			idleTime := a.getIdleTime()
			isOvertaken := winner.IsPrompt() || a.Start.Before(winner.Start) && a.Target.isSilent(idleTime)
			if isOvertaken && !a.Target.IsSame(winner.Target) && idleTime >= r.getHedgeDelay(a, winner.Target) {
				a.Target.RecordOvertaken(idleTime)
			}
			a.cancel(ErrCanceled)
		case errors.Is(a.err, ErrDeclined):
			// The query is valid, since another server ran it.
			a.Target.Demote(ShortDemotion)
		}
	}
}

func (r *race) finishWithFailure(isCanceled bool) *Failure {
	failure := &Failure{}
	for _, target := range r.skipped {
		failure.Add(target, ErrCanceled)
	}
	for _, a := range r.attempts {
		if a.err == nil {
			a.err = ErrCanceled
			if !isCanceled && r.isAwaited(a.Target) {
				a.err = errTimeout
			}
			if idleTime := a.getIdleTime(); !isCanceled && idleTime >= minHedgeDelay && a.Target.isSilent(idleTime) {
				a.recordError(errTimeout)
				a.Target.markDown(time.Now().Add(r.request.Pool.GetTimeout()-idleTime), false)
			}
			a.cancel(ErrCanceled)
		}
		failure.Add(a.Target, a.err)
	}
	for _, target := range r.waiting {
		if target.isDown() {
			failure.Add(target, errTimeout)
		}
	}
	return failure
}
