package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// directPatience is how long the last frame stays up when a cache that is asked without kubectl hangs.
const directPatience = 8 * time.Second

type top struct {
	options
	interval time.Duration
	count    uint
}

func topCommand() *cobra.Command {
	var t top
	command := &cobra.Command{
		Use:   "top [NAME]",
		Short: "Show a cache's rates as they change",
		Long: `Show a cache's rates as they change. Press q to leave.

Into a pipe, or with --count, frames follow one another. With --output json each is one line.`,
		RunE: func(command *cobra.Command, args []string) error {
			if t.interval < time.Second {
				return errors.New("--interval must be 1s or more")
			}
			if err := t.settle(command, args); err != nil {
				return err
			}
			// The terminal must be given back, however top is ended.
			ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			return t.run(ctx, command.OutOrStdout())
		},
	}
	t.addFlags(command)
	t.addAdminFlag(command)
	command.Flags().DurationVar(&t.interval, "interval", 2*time.Second, "the time between frames")
	command.Flags().UintVar(&t.count, "count", 0, "stop after this many frames")
	return command
}

func (t *top) run(ctx context.Context, out io.Writer) error {
	current, err := t.read(ctx, &frame{})
	if err != nil {
		return err
	}
	// The name may have been left out, and another cache may appear meanwhile.
	t.name = current.Name
	draw := func(f *frame) error { return t.print(out, f) }
	if t.output == formatText && t.count == 0 && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
		var quit context.CancelFunc
		ctx, quit = context.WithCancel(ctx)
		defer quit()
		restore, err := takeScreen(quit)
		if err != nil {
			return err
		}
		defer restore()
		draw = drawScreen
		if err := draw(current); err != nil {
			return err
		}
	}
	ticker := time.NewTicker(t.interval)
	defer ticker.Stop()
	for shown := uint(0); t.count == 0 || shown < t.count; shown++ {
		select {
		case <-ctx.Done():
		case <-ticker.C:
			// A cache that is restarting is worth waiting for, so the frame shows the error.
			current, _ = t.read(ctx, current)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err := draw(current); err != nil {
			return err
		}
	}
	if !current.complete() {
		return errors.New("not every replica answered")
	}
	return nil
}

// read returns a frame even when it fails.
func (t *top) read(ctx context.Context, previous *frame) (*frame, error) {
	limit := directPatience
	if t.inCluster() {
		limit = patience
	}
	ctx, cancel := within(ctx, limit)
	defer cancel()
	_, readings, err := t.readSnapshots(ctx)
	if err != nil {
		none := report[activity]{Name: previous.Name, Namespace: previous.Namespace, Replicas: []replica[activity]{}}
		return &frame{Time: time.Now(), report: none, Error: err.Error()}, err
	}
	return previous.next(readings), nil
}

func (t *top) print(out io.Writer, f *frame) error {
	if t.output == formatJSON {
		return writeJSON(out, f, "")
	}
	var p page
	f.describe(&p)
	_, err := fmt.Fprintln(out, p.text.String())
	return err
}
