// Package rig runs caches side by side on loopback, loads them, and reports what it measured.
package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// Sizes, in bytes.
const (
	KB  = 1000
	MB  = 1000 * KB
	MiB = 1 << 20
	GiB = 1 << 30
)

// Settings are the same for every row of a run.
type Settings struct {
	Rounds int
	// Seconds is the length of one cache's turn in a round.
	Seconds  int
	StoreMiB int
	// DiskObjects is how many the disk tier starts on, and CacheProxies how many the operator builds.
	DiskObjects, CacheProxies int
	// Program is the cacheproxy that is measured.
	Program string
	// Dir is the run's temporary directory.
	Dir string
}

// Turn is Seconds as a duration.
func (s Settings) Turn() time.Duration { return time.Duration(s.Seconds) * time.Second }

// Turns describes the rounds, for Table.Finish.
func (s Settings) Turns() string { return fmt.Sprintf("%s of %d s", s.RoundCount(), s.Seconds) }

// RoundCount is Turns for work of a fixed amount.
func (s Settings) RoundCount() string {
	if s.Rounds == 1 {
		return "1 round"
	}
	return fmt.Sprintf("%d rounds", s.Rounds)
}

// A Row measures one kind of work in a lab of its own, and returns Markdown.
type Row func(context.Context, *Lab) (string, error)

// Run parses the flags, prepares a run, and exits if work fails.
func Run(work func(context.Context, Settings) error) {
	log.SetFlags(log.Ltime)
	if err := run(work); err != nil {
		log.Fatal(err)
	}
}

func run(work func(context.Context, Settings) error) (err error) {
	var s Settings
	flag.IntVar(&s.Rounds, "rounds", 5, "the number of turns that each cache gets")
	flag.IntVar(&s.Seconds, "seconds", 1, "the length of one cache's turn in a round")
	flag.IntVar(&s.StoreMiB, "store", 512, "each cache's RAM store, in `MiB`")
	flag.IntVar(&s.DiskObjects, "objects", 1_000_000, "the number of files that the disk tier starts on")
	flag.IntVar(&s.CacheProxies, "cacheproxies", 500, "the number of CacheProxies that the operator builds")
	flag.StringVar(&s.Program, "cacheproxy", "", "the `program` to measure (default: built from this checkout)")
	flag.Parse()
	if flag.NArg() > 0 || s.Rounds < 1 || s.Seconds < 1 || s.StoreMiB < 64 {
		return errors.New("-rounds and -seconds must be 1 or more and -store 64 or more, with no arguments but flags")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if s.Dir, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	defer os.RemoveAll(s.Dir)
	// Under root, the peers' workers run as other users.
	if err := errors.Join(os.Chmod(s.Dir, 0o755), raiseDescriptorLimit()); err != nil {
		return err
	}
	if s.Program == "" {
		if s.Program, err = s.Build(ctx, "./operator/cmd/cacheproxy"); err != nil {
			return err
		}
	}
	return work(ctx, s)
}

// Go raises its own limit, but passes on only one that was set explicitly.
func raiseDescriptorLimit() error {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	files.Cur = files.Max
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &files)
}

// Build builds a main package into the run's directory.
func (s Settings) Build(ctx context.Context, pkg string) (program string, err error) {
	log.Printf("building %s", pkg)
	program = filepath.Join(s.Dir, filepath.Base(pkg))
	build := exec.CommandContext(ctx, "go", "build", "-o", program, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err = Output(build)
	return program, err
}
