package main

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
)

func loadCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "load cvmfs|generated|frontier CACHE-URL",
		Short: "Print a line, read until standard input ends, print the count, and fail if any request did",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			var requests, failures atomic.Int64
			var running sync.WaitGroup
			for i := range readers {
				// Kept connections stay with a pod that leaves; new ones follow the Service.
				c, err := newClient(args[0], args[1], i%2 == 0)
				if err != nil {
					return err
				}
				if err := c.awaitCache(ctx); err != nil {
					return err
				}
				running.Go(func() {
					for next := i; ctx.Err() == nil; next += readers {
						requests.Add(1)
						if _, _, err := c.read(cmd.Context(), c.paths[next%len(c.paths)]); err != nil && failures.Add(1) <= 10 {
							fmt.Fprintln(cmd.ErrOrStderr(), time.Now().Format(time.StampMilli), err)
						}
						time.Sleep(20 * time.Millisecond)
					}
				})
			}
			fmt.Fprintln(cmd.OutOrStdout(), "started")
			go func() {
				_, _ = io.Copy(io.Discard, cmd.InOrStdin())
				stop()
			}()
			running.Wait()

			fmt.Fprintln(cmd.OutOrStdout(), requests.Load())
			if failures.Load() > 0 {
				return fmt.Errorf("%d of %d requests failed", failures.Load(), requests.Load())
			}
			return nil
		},
	}
}
