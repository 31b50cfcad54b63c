package main

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/gosnmp/gosnmp"
	"github.com/spf13/cobra"
)

func pollCommand() *cobra.Command {
	var community string
	var count int
	cmd := &cobra.Command{
		Use:   "poll HOST:PORT OID",
		Short: "Print an SNMP counter, each time from a new port, so that a Service picks a replica anew",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			host, service, err := net.SplitHostPort(args[0])
			if err != nil {
				return err
			}
			port, err := strconv.ParseUint(service, 10, 16)
			if err != nil {
				return err
			}
			for range count {
				value, err := poll(&gosnmp.GoSNMP{
					Context: cmd.Context(), Target: host, Port: uint16(port),
					Version: gosnmp.Version2c, Community: community, Timeout: 5 * time.Second,
				}, args[1])
				if err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), value)
				time.Sleep(50 * time.Millisecond)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&community, "community", "public", "the agent's community")
	cmd.Flags().IntVar(&count, "count", 1, "number of polls")
	return cmd
}

func poll(agent *gosnmp.GoSNMP, oid string) (uint64, error) {
	if err := agent.Connect(); err != nil {
		return 0, err
	}
	defer agent.Close()
	reply, err := agent.Get([]string{oid})
	if err != nil {
		return 0, err
	}
	if len(reply.Variables) != 1 || reply.Variables[0].Type != gosnmp.Counter32 {
		return 0, fmt.Errorf("%s is not a counter: %v", oid, reply.Variables)
	}
	return gosnmp.ToBigInt(reply.Variables[0].Value).Uint64(), nil
}
