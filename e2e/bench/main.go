// Bench measures CacheProxy beside plain Varnish, Squid and nginx, and prints Markdown tables.
// docs/benchmarks.md has the method. Run it from the repository's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/bench/cold"
	"cacheproxy.dev/cacheproxy/e2e/bench/disk"
	"cacheproxy.dev/cacheproxy/e2e/bench/gateway"
	"cacheproxy.dev/cacheproxy/e2e/bench/operator"
	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
)

type row struct {
	name    string
	measure rig.Row
}

var rows = []row{
	{"hits", measureHits},
	{"mixed", measureMixed},
	{"siege", measureSiege},
	{"cold", cold.Measure},
	{"outage", measureOutage},
	{"congestion", measureCongestion},
	{"expiry", measureExpiry},
	{"replay", measureReplay},
	{"day", measureDay},
	{"disk", disk.Measure},
	{"replicas", measureReplicas},
	{"gateway", gateway.Measure},
	{"monitoring", measureMonitoring},
	{"logs", measureLostLines},
	{"overload", measureOverload},
	{"memory", measureMemory},
	{"times", measureTimes},
	{"operator", operator.Measure},
}

func rowNames() []string { return rig.Each(rows, func(r row) string { return r.name }) }

var (
	chosenRows = flag.String("rows", strings.Join(rowNames(), ","), "the rows to measure")
	pageFile   = flag.String("write", "", "a `page`, such as docs/benchmarks.md, in which to replace the results of these rows")
)

func main() { rig.Run(run) }

func run(ctx context.Context, s rig.Settings) error {
	chosen, err := chooseRows(*chosenRows)
	if err != nil {
		return err
	}
	p := &page{file: *pageFile}
	machine, err := describeMachine(ctx, s.Program)
	if err != nil {
		return err
	}
	if err := p.publish("machine", machine); err != nil {
		return err
	}
	var failures []error
	for _, r := range chosen {
		log.Printf("measuring %s", r.name)
		start := time.Now()
		result, err := rig.Measure(ctx, s, r.measure)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err == nil {
			err = p.publish(r.name, result)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
			log.Printf("%s failed: %v", r.name, err)
		}
		log.Printf("%s took %s", r.name, time.Since(start).Round(time.Second))
	}
	return errors.Join(append(failures, p.summarize())...)
}

func chooseRows(names string) ([]row, error) {
	var chosen []row
	for name := range strings.SplitSeq(names, ",") {
		i := slices.Index(rowNames(), name)
		if i < 0 {
			return nil, fmt.Errorf("-rows: %q is none of %s", name, strings.Join(rowNames(), ", "))
		}
		chosen = append(chosen, rows[i])
	}
	return chosen, nil
}
