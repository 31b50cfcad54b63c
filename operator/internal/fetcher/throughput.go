package fetcher

import (
	"context"
	"slices"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/origin"
)

const (
	monitorInterval = 100 * time.Millisecond
	// throughputWindow is the read time over which a transfer's throughput is measured.
	throughputWindow = 900 * time.Millisecond
	// sampleHold is how long a hedge is read before it is compared with the transfer.
	sampleHold = 500 * time.Millisecond

	// A transfer is hedged if another server is expected to be slowFactor times as fast. It is replaced if
	// the hedge receives switchFactor times as many bytes.
	slowFactor   = 8
	switchFactor = 4
	// minThroughput, in bytes per second, is twice the rate below which a CVMFS client fails.
	minThroughput = 2 << 10
	// stallTimeout is the idle time after which a transfer is hedged even on its own server.
	stallTimeout = 3 * time.Second
)

// startMonitor watches a transfer, and interrupts it if a hedge proves faster. stop returns that hedge, or nil.
func (s *objectStream) startMonitor(current *origin.Response) (stop func() *remainder) {
	ctx, cancel := context.WithCancel(s.r.Context())
	others := slices.DeleteFunc(slices.Clone(s.targets), func(target origin.Target) bool {
		return target.IsSame(current.Target) || target.IsSpeculative
	})
	m := &transferMonitor{stream: s, current: current, others: others, parent: s.r.Context()}
	result := make(chan *remainder, 1)
	go func() { result <- m.run(ctx) }()
	return func() *remainder {
		cancel()
		return <-result
	}
}

type transferMonitor struct {
	stream  *objectStream
	current *origin.Response
	others  []origin.Target
	// parent outlives the monitor, as a replacement must.
	parent context.Context //nolint:containedctx // See above.
}

func (m *transferMonitor) run(ctx context.Context) *remainder {
	ticker := time.NewTicker(monitorInterval)
	defer ticker.Stop()
	var windowStart origin.Progress
	var nextHedge time.Time
	for backoff, throughput := throughputWindow, -1.0; ; {
		progress := m.current.GetProgress()
		if elapsed := progress.ReadTime - windowStart.ReadTime; elapsed >= throughputWindow {
			throughput, windowStart = float64(progress.Bytes-windowStart.Bytes)/elapsed.Seconds(), progress
			m.current.Target.RecordThroughput(throughput)
		}
		if targets := m.selectTargets(throughput, progress.IdleTime); len(targets) > 0 && time.Now().After(nextHedge) {
			if cost, ok := m.stream.pool.Budget.Acquire(m.current.Target.Server, targets[0].Server, max(progress.IdleTime, throughputWindow)); ok {
				if replacement := m.hedge(ctx, targets, cost); replacement != nil {
					m.current.Interrupt()
					return replacement
				}
				nextHedge, backoff = time.Now().Add(backoff), 2*backoff
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// selectTargets returns the targets that are worth a hedge. throughput is negative until it is measured.
func (m *transferMonitor) selectTargets(throughput float64, idleTime time.Duration) []origin.Target {
	if idleTime >= stallTimeout {
		return append(slices.Clone(m.others), m.current.Target)
	}
	if throughput < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.others), func(target origin.Target) bool {
		return !target.Healthy() || throughput >= max(minThroughput, target.GetThroughput()/slowFactor)
	})
}

// hedge requests the remainder while the transfer continues, and returns it if it is faster.
func (m *transferMonitor) hedge(ctx context.Context, targets []origin.Target, cost int) *remainder {
	hedgeCtx, cancel := context.WithCancel(m.parent)
	detach := context.AfterFunc(ctx, cancel)
	before := m.current.GetProgress()
	rest := m.stream.fetchRemainder(hedgeCtx, targets, sampleHold)
	if isRunning := detach(); rest == nil || !isRunning {
		if cancel(); rest != nil {
			rest.Close()
		}
		return nil
	}
	after := m.current.GetProgress()
	throughput := float64(rest.available) / time.Since(rest.Start).Seconds()
	// The throughput of a few bytes is only the latency.
	if !rest.isComplete() || rest.available >= baseBuffer {
		rest.Target.RecordThroughput(throughput)
	}
	// A hedge that has paused too would only restart the wait.
	isPaused := rest.GetProgress().IdleTime > sampleHold/2
	if !rest.isComplete() && (isPaused || rest.available <= switchFactor*(after.Bytes-before.Bytes)) {
		rest.Close()
		cancel()
		return nil
	}
	m.current.Target.CountFailover()
	// On a congested link a hedge can win by chance, which says nothing about the server.
	if rest.IsPrompt() && !rest.Target.IsSame(m.current.Target) {
		m.stream.pool.Budget.Refund(cost)
		if average := float64(after.Bytes) / after.ReadTime.Seconds(); average < max(minThroughput, throughput/slowFactor) {
			m.current.Target.MarkSlow()
		} else if after.IdleTime >= throughputWindow {
			m.current.Target.RecordOvertaken(after.IdleTime)
		}
	}
	context.AfterFunc(m.parent, cancel)
	return rest
}
