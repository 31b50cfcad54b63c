package monitor

import (
	"context"
	"net"
	"reflect"
	"sync"

	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snmp"
)

// outputs are those that a plan turns on and off.
type outputs struct {
	mu      sync.Mutex
	running sync.WaitGroup
	stopped bool

	socket      *net.UDPConn       // nil while SNMP is off
	stopPosting context.CancelFunc // nil while Elasticsearch is off
}

// Change is a plan that is ready to take effect. Exactly one of its methods must be called.
type Change struct {
	monitor *Monitor
	plan    *plan.Plan

	access *snmp.Access
	socket *net.UDPConn // set only if this change turns SNMP on
}

// Prepare does all that can fail in taking on a plan, and changes no output.
func (m *Monitor) Prepare(p *plan.Plan) (change Change, err error) {
	change = Change{monitor: m, plan: p}
	if len(m.plan.Load().Services()) > 0 {
		m.origins.read(m.options.Origins) // the last counts of any origin that this plan removes
	}
	if p.SNMP == nil {
		return change, nil
	}
	if change.access, err = snmp.NewAccess(p.SNMP, m.options.SecretsDir); err != nil {
		return Change{}, err
	}
	if m.plan.Load().SNMP == nil {
		if change.socket, err = snmp.Listen(m.options.SNMPListen); err != nil {
			return Change{}, err
		}
	}
	return change, nil
}

// Abort leaves everything as it was.
func (c Change) Abort() {
	if c.socket != nil {
		_ = c.socket.Close()
	}
}

// Commit makes the plan take effect.
func (c Change) Commit() {
	m, o := c.monitor, &c.monitor.outputs
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stopped {
		c.Abort()
		return
	}
	previous := m.plan.Swap(c.plan)
	m.groups.Store(new(originGroups(c.plan)))

	if c.access == nil {
		o.stopSNMP()
	} else {
		m.agent.Allow(c.access)
	}
	if c.socket != nil {
		o.socket = c.socket
		o.running.Go(func() { m.agent.Serve(c.socket) })
	}

	// Starting again would put off the next post, for ever if reloads came often enough.
	if postAlike(previous, c.plan) {
		return
	}
	o.stopElasticsearch()
	if collector := c.plan.Elasticsearch; collector != nil {
		var ctx context.Context
		ctx, o.stopPosting = context.WithCancel(context.Background())
		o.running.Go(func() { m.reporter.Run(ctx, *collector, origin.NewClient(c.plan)) })
	}
}

func postAlike(a, b *plan.Plan) bool {
	return reflect.DeepEqual(a.Elasticsearch, b.Elasticsearch) && reflect.DeepEqual(a.Proxy, b.Proxy) && a.CABundle == b.CABundle
}

func (o *outputs) stop() {
	o.mu.Lock()
	o.stopped = true
	o.stopSNMP()
	o.stopElasticsearch()
	o.mu.Unlock()
	o.running.Wait()
}

func (o *outputs) stopSNMP() {
	if o.socket != nil {
		_ = o.socket.Close()
		o.socket = nil
	}
}

func (o *outputs) stopElasticsearch() {
	if o.stopPosting != nil {
		o.stopPosting()
		o.stopPosting = nil
	}
}
