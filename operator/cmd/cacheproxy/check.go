package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/server"
	"cacheproxy.dev/cacheproxy/operator/internal/squid"
	"cacheproxy.dev/cacheproxy/operator/internal/varnish"
)

func checkCommand() *cobra.Command {
	var file string
	command := &cobra.Command{
		Use:   "check -f FILE",
		Short: "Validate a CacheProxy by the API server's rules, and compile its varnish block",
		Args:  onlyFlags,
		RunE: func(command *cobra.Command, _ []string) error {
			p, err := server.LoadStrict(resolveFileName(file))
			if err != nil {
				return err
			}
			if p.Varnish.VCL != "" || len(p.Varnish.Parameters) > 0 {
				err := varnish.Check(command.Context(), p)
				if errors.Is(err, exec.ErrNotFound) {
					fmt.Fprintln(os.Stderr, "Warning: spec.varnish was not compiled, because varnishd is not on PATH")
				} else if err != nil {
					return fmt.Errorf("%s: %w", file, err)
				}
			}
			_, err = fmt.Printf("%s: valid: serves %v from %d MiB of RAM\n", file, p.Services(), p.Sizing.Memory()>>20)
			return err
		},
	}
	fileFlag(command, &file)
	return command
}

func renderCommand() *cobra.Command {
	var file, stateDir string
	command := &cobra.Command{
		Use:   "render -f FILE",
		Short: "Print the engine's configuration for a CacheProxy",
		Args:  onlyFlags,
		RunE: func(*cobra.Command, []string) error {
			p, err := server.Load(resolveFileName(file))
			if err != nil {
				return err
			}
			if stateDir, err = filepath.Abs(stateDir); err != nil {
				return err
			}
			configuration, err := render(p, stateDir)
			if err != nil {
				return err
			}
			_, err = fmt.Print(configuration)
			return err
		},
	}
	fileFlag(command, &file)
	stateDirFlag(command, &stateDir)
	return command
}

// resolveFileName takes "-" for standard input, as kubectl does.
func resolveFileName(file string) string {
	if file == "-" {
		return os.Stdin.Name()
	}
	return file
}

func render(p *plan.Plan, stateDir string) (string, error) {
	if p.Engine == v1alpha1.EngineSquid {
		return squid.Render(p)
	}
	return varnish.Render(p, stateDir)
}
