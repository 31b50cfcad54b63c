package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"github.com/prometheus/procfs/sysfs"
	"golang.org/x/sys/unix"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
)

// describeMachine says what the figures depend on. Most of a small hit is time in the kernel, so
// the mitigations matter as much as the processor.
func describeMachine(ctx context.Context, program string) (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	cpus, cpuErr := proc.CPUInfo()
	memory, memoryErr := proc.Meminfo()
	load, loadErr := proc.LoadAvg()
	mitigations, mitigationErr := describeMitigations()
	programs, programErr := describePrograms(ctx, program)
	var system unix.Utsname
	if err := errors.Join(cpuErr, memoryErr, loadErr, mitigationErr, programErr, unix.Uname(&system)); err != nil {
		return "", err
	}
	t := rig.NewTable("Part", "In this run")
	t.Add("Processor", fmt.Sprintf("%s (family %s, model %s), %d CPUs", cpus[0].ModelName, cpus[0].CPUFamily, cpus[0].Model, runtime.NumCPU()))
	t.Add("Memory", rig.Figure(float64(*memory.MemTotalBytes)/rig.GiB)+" GiB")
	t.Add("Kernel", "Linux "+regexp.MustCompile(`^[0-9.]*`).FindString(unix.ByteSliceToString(system.Release[:])))
	t.Add("Mitigations", mitigations)
	t.Add("Programs", programs)
	return t.Finish("the load average at the start was " + rig.Figure(load.Load1)), nil
}

func describeMitigations() (string, error) {
	sys, err := sysfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	flaws, err := sys.CPUVulnerabilities()
	var affected []string
	for _, name := range slices.Sorted(maps.Keys(flaws)) {
		if flaw := flaws[name]; flaw.State != sysfs.VulnerabilityStateNotAffected {
			affected = append(affected, strings.TrimSpace(fmt.Sprintf("`%s`: %s %s", name, sysfs.VulnerabilityHumanEncoding[flaw.State], flaw.Mitigation)))
		}
	}
	return strings.Join(affected, "<br>"), err
}

func describePrograms(ctx context.Context, program string) (string, error) {
	number := regexp.MustCompile(`[0-9]+(\.[0-9]+)+`)
	var versions []string
	for _, p := range []struct{ name, command, argument string }{
		{"CacheProxy", program, "version"}, {"Varnish", "varnishd", "-V"}, {"Squid", "squid", "-v"}, {"nginx", "nginx", "-v"},
	} {
		text, err := rig.Output(exec.CommandContext(ctx, p.command, p.argument))
		if err != nil {
			return "", err
		}
		versions = append(versions, p.name+" "+number.FindString(text))
	}
	return strings.Join(versions, ", "), nil
}
