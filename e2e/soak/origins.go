package main

import (
	"context"
	"log"
	"math/rand/v2"
	"net/http"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// origins are one service's servers. One fails at a time, so that every read has an answer somewhere.
type origins struct {
	service string
	servers []origin
	faults  []fault
}

type origin struct {
	address string
	*sim.Server
	*sim.Origin
}

// A fault starts, and returns what mends it.
type fault struct {
	name  string
	start func(origin) (mend func() error)
}

func answering(name string, with func() sim.Fault) fault {
	return fault{name, func(o origin) func() error {
		o.SetFault(with())
		return func() error {
			o.SetFault(nil)
			return nil
		}
	}}
}

func always(name string, f sim.Fault) fault { return answering(name, func() sim.Fault { return f }) }

func serverFaults() []fault {
	return []fault{
		{"dies", func(o origin) func() error {
			o.Stop()
			return o.Restart
		}},
		always("hangs", sim.Hang()),
		always("drops connections", sim.Drop()),
		always("answers 503", sim.Status(http.StatusServiceUnavailable)),
		always("cuts bodies short", sim.Truncate(3000)),
		answering("is slow", func() sim.Fault {
			return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
				sim.Hold(after(time.Second))(w, r, healthy)
			}
		}),
	}
}

func stratum1Faults(r *repository) []fault {
	return append(serverFaults(),
		always("corrupts", sim.Corrupt()),
		always("stalls in mid-body", sim.Stall(3000, nil)),
		answering("lags behind", r.lag))
}

func frontierFaults() []fault {
	return append(serverFaults(),
		always("fails queries at the start", sim.Replay("global_error")),
		always("fails queries at the end", sim.Replay("error_late")),
		always("has slow queries", func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
			sim.SlowQuery(5*time.Second, after(6*time.Second), nil)(w, r, healthy)
		}))
}

func after(d time.Duration) <-chan struct{} {
	passed := make(chan struct{})
	time.AfterFunc(d, func() { close(passed) })
	return passed
}

// disturb has one fault follow another.
func (o origins) disturb(ctx context.Context, random *rand.Rand, seen *tally) error {
	next := deal(random, o.faults)
	for sleep(ctx, between(random, 5*time.Second, 25*time.Second)) {
		fault, which, lasting := next(), random.IntN(len(o.servers)), between(random, 10*time.Second, 30*time.Second)
		server := o.servers[which]
		log.Printf("%s origin %s %s for %s", o.service, server.address, fault.name, lasting.Round(time.Second))
		seen.event("A " + o.service + " origin " + fault.name)
		mend := fault.start(server)
		sleep(ctx, lasting)
		if err := mend(); err != nil {
			return err
		}
	}
	return nil
}
