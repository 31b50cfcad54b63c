package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"cacheproxy.dev/cacheproxy/operator/internal/cli"
)

func onlyFlags(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%q is not a flag: write %s -f FILE", args[0], command.CommandPath())
	}
	return nil
}

func fileFlag(command *cobra.Command, file *string) {
	command.Flags().StringVarP(file, "file", "f", "", "file that holds a CacheProxy")
	cobra.CheckErr(command.MarkFlagRequired("file"))
	cobra.CheckErr(command.MarkFlagFilename("file", "yaml", "yml", "json"))
}

func stateDirFlag(command *cobra.Command, dir *string) {
	command.Flags().StringVar(dir, "state-dir", cli.DefaultStateDir(),
		"directory for this cache's sockets and compiled VCL; it must allow exec")
}
