package main

import (
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/server"
)

func serveCommand() *cobra.Command {
	options := server.Options{AccessLog: os.Stdout}
	command := &cobra.Command{
		Use:   "serve -f FILE",
		Short: "Run the cache that a file describes, and follow the file's edits",
		Long: `Run the cache that a file describes, and follow the file's edits.

SIGTERM drains: /readyz fails, clients are served for --drain-delay more, and transfers finish.
SIGINT stops at once. SIGHUP does nothing, since edits need no signal.`,
		Args: onlyFlags,
		RunE: func(command *cobra.Command, _ []string) error {
			slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
			// Neither may end the cache: a reader of the access log that goes away, and an admin who
			// reloads it as other servers are reloaded.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
			terminate, stop := signal.NotifyContext(command.Context(), syscall.SIGTERM)
			defer stop()
			options.Terminate = terminate.Done()
			return server.Run(command.Context(), options)
		},
	}
	fileFlag(command, &options.File)
	stateDirFlag(command, &options.StateDir)
	flags := command.Flags()
	flags.StringVar(&options.Listen, "listen", fmt.Sprint(":", plan.CachePort), "address for clients")
	flags.StringVar(&options.ProxyListen, "proxy-listen", "", "address for the load balancers in expose.proxyProtocol")
	flags.StringVar(&options.TLSListen, "tls-listen", fmt.Sprint(":", plan.TLSPort), "address for HTTPS clients, when tls is present")
	flags.StringVar(&options.AdminListen, "admin-listen", fmt.Sprint(":", plan.AdminPort), "address for /livez, /readyz, /metrics and /status")
	flags.StringVar(&options.SNMPListen, "snmp-listen", fmt.Sprint(":", plan.SNMPPort), "UDP address for SNMP, when monitoring.snmp is present")
	flags.StringVar(&options.PeerListen, "peer-listen", "", "address for the other replicas")
	flags.StringSliceVar(&options.Peers, "peers", nil, "every replica's --peer-listen address; a name stands for all its addresses")
	flags.StringVar(&options.PeerSecretFile, "peer-secret-file", "", "file that holds the replicas' shared secret, of 16 bytes or more")
	flags.StringVar(&options.SecretsDir, "secrets-dir", "", "directory that holds each Secret's values as NAME/KEY")
	flags.StringVar(&options.FallbackFile, "fallback-file", "", "list of earlier varnish blocks to start on if the file's own is refused")
	flags.DurationVar(&options.DrainDelay, "drain-delay", 5*time.Second, "how long clients are still served after SIGTERM; up to four times this while they keep coming")
	command.MarkFlagsRequiredTogether("peers", "peer-secret-file")
	return command
}
