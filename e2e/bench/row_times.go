package main

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

func withSNMP(spec *v1alpha1.CacheProxySpec) { spec.Monitoring.SNMP = &v1alpha1.SNMP{} }

func measureTimes(ctx context.Context, l *rig.Lab) (string, error) {
	fewerRounds(l, 2)
	caches, err := l.Start(ctx, rig.CacheProxy("CacheProxy", withSNMP))
	if err != nil {
		return "", err
	}
	c, stored := caches[0], l.Publish(7*rig.KB)
	if err := rig.Fill(ctx, []rig.Object{stored}, c); err != nil {
		return "", err
	}
	command := func(args ...string) func(int) error {
		return func(int) error {
			_, err := rig.Output(exec.CommandContext(ctx, l.Program, args...))
			return err
		}
	}
	tasks := []struct {
		name string
		do   func(round int) error
	}{
		{"A scrape of `/metrics`", func(int) error { return scrape(ctx, c) }},
		{"`snmpwalk` of the whole tree", func(int) error { return walk(ctx, c) }},
		{"`cacheproxy check`", command("check", "-f", c.Document())},
		{"`cacheproxy render`", command("render", "-f", c.Document())},
		{"`cacheproxy status`", command("status", "--state-dir", c.StateDir())},
		{"`cacheproxy doctor`", command("doctor", "--state-dir", c.StateDir())},
		{"`cacheproxy purge` of a repository", command("purge", "--state-dir", c.StateDir(), "--repository", "other.example.org")},
		{"From a change of the file to a client seeing it", func(round int) error { return reload(ctx, l, c, stored, round) }},
	}
	t := rig.NewTable("Task", "Time, ms")
	for _, task := range tasks {
		var times []float64
		for round := range l.Rounds {
			// A reading of the counters may be shared for a moment. Each task is to pay for its own.
			rig.Sleep(ctx, 1100*time.Millisecond)
			start := time.Now()
			if err := task.do(round); err != nil {
				return "", fmt.Errorf("%s: %w", task.name, err)
			}
			times = append(times, milliseconds(time.Since(start)))
		}
		t.Add(task.name, rig.Spread(times))
	}
	return t.Finish(l.RoundCount()), nil
}

// reload makes the slowest kind of change, one that needs the VCL compiled, and asks for a stored
// object until the answer shows it.
func reload(ctx context.Context, l *rig.Lab, c *rig.Cache, stored rig.Object, round int) error {
	mark := strconv.Itoa(round)
	err := c.WriteDocument(func(spec *v1alpha1.CacheProxySpec) {
		withSNMP(spec)
		spec.Varnish.VCL = fmt.Sprintf("sub vcl_deliver { set resp.http.Round = %q; }", mark)
	})
	if err != nil {
		return err
	}
	client := c.Client()
	defer client.Close()
	return l.OnlyHits(func() error {
		return rig.Await(ctx, time.Minute, 5*time.Millisecond, func() (bool, error) {
			status, header, err := client.Get(stored)
			if err == nil && status != http.StatusOK {
				err = fmt.Errorf("status %d", status)
			}
			return header.Get("Round") == mark, err
		})
	})
}
