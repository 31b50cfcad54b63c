// Package cli holds the commands with which admins look after running caches.
package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

// Commands returns status, top, purge and doctor.
func Commands() []*cobra.Command {
	commands := []*cobra.Command{statusCommand(), topCommand(), purgeCommand(), doctorCommand()}
	for _, command := range commands {
		run := command.RunE
		// Errors quote servers and pods, so they are escaped like all other output.
		command.RunE = func(command *cobra.Command, args []string) error {
			if err := run(command, args); err != nil {
				return errors.New(printable(err.Error()))
			}
			return nil
		}
	}
	return commands
}

// patience bounds one round of questions to a cache, kubectl's part included.
const patience = 30 * time.Second

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer in %s", limit))
}
