package main

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
)

// readers is the number of requests that a client has in flight.
const readers = 4

func readCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "read cvmfs|generated|frontier CACHE-URL miss|hit|any...",
		Short: "Read and check everything once for each outcome named, and fail unless every answer had that outcome",
		Args:  cobra.MinimumNArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := newClient(args[0], args[1], true)
			if err != nil {
				return err
			}
			if err := c.awaitCache(cmd.Context()); err != nil {
				return err
			}
			for i, want := range args[2:] {
				fmt.Fprintf(cmd.OutOrStdout(), "    pass %d: ", i+1)
				if err := c.readAll(cmd.Context(), cmd.OutOrStdout(), want); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func (c *client) readAll(ctx context.Context, out io.Writer, want string) error {
	var bytes, hits, misses, waited atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	start := time.Now()
	for _, path := range c.paths {
		group.Go(func() error {
			asked := time.Now()
			size, hit, err := c.read(ctx, path)
			waited.Add(int64(time.Since(asked)))
			bytes.Add(int64(size))
			if hit {
				hits.Add(1)
			} else {
				misses.Add(1)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	total := int64(len(c.paths))
	fmt.Fprintf(out, "%3d %s, %.1f MB, all intact: %3d misses, %3d hits in %s (%s each)\n",
		total, c.noun, float64(bytes.Load())/1e6, misses.Load(), hits.Load(),
		time.Since(start).Round(time.Millisecond), time.Duration(waited.Load()/total).Round(10*time.Microsecond))
	if got := map[string]int64{"miss": misses.Load(), "hit": hits.Load(), "any": total}[want]; got != total {
		return fmt.Errorf("%d of %d answers were a %s, want all", got, total, want)
	}
	return nil
}
