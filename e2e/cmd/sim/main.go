// Sim plays the parts round a cache in the demo and on kind: its origin, and its clients.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{
		Use:           "cacheproxy-sim",
		Short:         "Simulate a cache's origin and clients",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(originCommand(), readCommand(), loadCommand(), getCommand(), pollCommand(), &cobra.Command{
		Use:   "idle",
		Short: "Do nothing, as a pod in which to run the clients",
		Run:   func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() },
	})

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
