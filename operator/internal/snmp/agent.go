// Package snmp serves Squid's SNMP tree, for all the replicas of a cache as one.
package snmp

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// reuse is how long one reading answers requests. A walk is a hundred of them.
	reuse = 200 * time.Millisecond
	// A longer packet is cut short, and so fails to parse.
	maxRequest = 4096
)

// Agent answers polls.
type Agent struct {
	Replicas *Replicas

	access           atomic.Pointer[Access]
	answers, ignored atomic.Uint64
}

// Allow sets who gets an answer. It must be called before Serve.
func (a *Agent) Allow(access *Access) { a.access.Store(access) }

// Counts are the packets that were answered, and those that got silence.
func (a *Agent) Counts() (answers, ignored uint64) { return a.answers.Load(), a.ignored.Load() }

// Serve answers on conn until that is closed, and keeps in step with the other replicas meanwhile.
func (a *Agent) Serve(conn *net.UDPConn) {
	ctx, cancel := context.WithCancel(context.Background())
	var syncing sync.WaitGroup
	defer syncing.Wait()
	defer cancel()
	syncing.Go(func() { a.Replicas.run(ctx) })

	var (
		current tree
		built   time.Time
	)
	packet, control := make([]byte, maxRequest), make([]byte, 128)
	for {
		n, controlLen, _, sender, err := conn.ReadMsgUDPAddrPort(packet, control)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		var reply []byte
		if request := a.admit(sender.Addr(), packet[:n]); request != nil {
			if a.Replicas.overtaken.Swap(false) || time.Since(built) > reuse {
				current = newTree(a.Replicas.totals(ctx))
				built = time.Now()
			}
			reply = request.answer(current)
		}
		if reply == nil {
			a.ignored.Add(1)
			continue
		}
		a.answers.Add(1)
		_, _, _ = conn.WriteMsgUDPAddrPort(reply, replyFrom(control[:controlLen]), sender) // The poller asks again.
	}
}

func (a *Agent) admit(sender netip.Addr, packet []byte) *request {
	access := a.access.Load()
	if !access.sources.Allows(sender) {
		return nil
	}
	request := parse(packet)
	if request == nil || !access.accepts(request.Community) {
		return nil
	}
	return request
}
