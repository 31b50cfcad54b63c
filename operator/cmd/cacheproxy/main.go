// Command cacheproxy runs a cache and looks after running ones. Installed as kubectl-cacheproxy, it
// is also a kubectl plugin.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"cacheproxy.dev/cacheproxy/operator/internal/cli"
	"cacheproxy.dev/cacheproxy/operator/internal/squid"
	"cacheproxy.dev/cacheproxy/operator/internal/version"
)

func main() {
	root := &cobra.Command{
		Use:           "cacheproxy",
		Short:         "A site's cache for CVMFS and Frontier",
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(serveCommand(), checkCommand(), renderCommand(), squid.HelperCommand(), &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Println(version.Version) },
	})
	root.AddCommand(cli.Commands()...)
	cli.AsInvoked(root, os.Args)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}
