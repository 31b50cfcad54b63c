package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync/atomic"
	"time"
)

// A Cache is a running contender.
type Cache struct {
	Contender
	*process
	Dir string
	// Host is a loopback address that is this cache's alone. The others are addresses on it.
	Host, Listen, Admin, SNMP, Peer string

	lab    *Lab
	group  []*Cache // those that started together
	stdout lineCounter
}

// The ports are none that a packaged cache listens on, and below those of outgoing connections.
func newCache(l *Lab, contender Contender, dir string, group []*Cache) *Cache {
	host := fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(256), 1+rand.IntN(250))
	return &Cache{
		Contender: contender, Dir: dir, lab: l, group: group,
		Host: host, Listen: host + ":26081", Admin: host + ":29131", SNMP: host + ":23401", Peer: host + ":29132",
	}
}

// StateDir is the cache program's own directory.
func (c *Cache) StateDir() string { return filepath.Join(c.Dir, "state") }

// Lines is the number of lines that it has written to standard output.
func (c *Cache) Lines() int64 { return c.stdout.Load() }

func (c *Cache) start(ctx context.Context) error {
	command, err := c.Configure(ctx, c.lab, c)
	if err != nil {
		return fmt.Errorf("%s: %w", c, err)
	}
	command.Stdout = &c.stdout
	if c.process, err = startProcess(command, filepath.Join(c.Dir, "stderr")); err != nil {
		return fmt.Errorf("%s: %w", c, err)
	}
	serves := c.Serves
	if serves == nil {
		object := c.lab.Publish(8)
		serves = func(c *Cache) error { return Fill(ctx, []Object{object}, c) }
	}
	var last error
	err = Await(ctx, 90*time.Second, 20*time.Millisecond, func() (bool, error) {
		select {
		case <-c.exited:
			return false, errors.New("it ended")
		default:
			last = serves(c)
			return last == nil, nil
		}
	})
	if err != nil {
		return fmt.Errorf("%s did not start: %w\n%s", c, errors.Join(err, last), c.stderr())
	}
	return nil
}

// Restart stops the cache and starts it on the same files. It returns once clients are served.
func (c *Cache) Restart(ctx context.Context) error {
	c.Stop()
	return c.start(ctx)
}

// Await polls until a condition holds or fails.
func Await(ctx context.Context, limit, interval time.Duration, condition func() (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("not within %s", limit))
	defer cancel()
	for {
		if done, err := condition(); done || err != nil {
			return err
		}
		if !Sleep(ctx, interval) {
			return context.Cause(ctx)
		}
	}
}

// Sleep reports whether the context outlived it.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// A lineCounter reads a cache's standard output through a pipe, as a container runtime does.
type lineCounter struct{ atomic.Int64 }

func (c *lineCounter) Write(text []byte) (int, error) {
	c.Add(int64(bytes.Count(text, []byte("\n"))))
	return len(text), nil
}
