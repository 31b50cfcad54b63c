// Kindbench measures CacheProxy through a Service on the kind cluster, beside plain Varnish from the
// same image. `make bench-kind` runs it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
)

const rounds = 3

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := measure(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func measure(ctx context.Context) error {
	s := new(site)
	defer s.close()
	if err := s.open(); err != nil {
		return err
	}

	table := rig.NewTable("Work", "CacheProxy", "Varnish", "Times as fast")
	for _, row := range []func(context.Context, *rig.Table) error{s.timeInstalls, s.timeChange, s.compare} {
		if err := row(ctx, table); err != nil {
			return err
		}
	}
	fmt.Println(table.Finish(fmt.Sprintf("%d rounds", rounds)))
	return nil
}
