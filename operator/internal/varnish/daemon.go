package varnish

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/process"
)

// mallocConf makes jemalloc return freed pages at once. Otherwise churn takes it to 1.6 times the stores.
// An arena for each core takes the place of a cache for each of thousands of threads.
var mallocConf = fmt.Sprintf("MALLOC_CONF=dirty_decay_ms:0,muzzy_decay_ms:0,narenas:%d,tcache:false", min(runtime.GOMAXPROCS(0), 32))

var (
	childStarted = regexp.MustCompile(`Child \((\d+)\) Started`)
	routine      = regexp.MustCompile(`^Debug:|^Child launched OK|said Child starts$|^Could not delete .*vgc\.sym`)
)

// daemon is one run of varnishd: a manager process, and the child that it restarts by itself.
type daemon struct {
	*process.Group
	workDir string
	child   atomic.Int64
	// output is what it said before its child started. It is complete once the group has exited.
	output []string

	// What has been applied. The Engine's lock guards these.
	parameters map[string]string
	vcl        string
	active     string // the name that vcl is loaded under
	loads      int
}

// startDaemon runs varnishd with no VCL, so that it serves nothing yet. onChild is called each
// time that its child starts.
func startDaemon(ctx context.Context, options *engine.Options, p *plan.Plan, identity string, onChild func(first bool)) (*daemon, error) {
	d := &daemon{workDir: filepath.Join(options.StateDir, workDir), parameters: generatedParameters(p)}
	// What a killed varnishd left would be taken for a running one.
	if err := os.RemoveAll(d.workDir); err != nil {
		return nil, err
	}
	arguments := []string{
		"-F", "-f", "", "-j", "none", "-T", "127.0.0.1:0", "-n", d.workDir, "-i", identity,
		"-a", "cache=" + options.Listen,
		"-a", "private=" + filepath.Join(options.StateDir, privateSocket) + ",mode=600",
		"-a", "tls=" + filepath.Join(options.StateDir, TLSSocket) + ",PROXY,mode=600",
	}
	if options.ProxyListen != "" {
		arguments = append(arguments, "-a", "proxy="+options.ProxyListen+",PROXY")
	}
	arguments = append(append(arguments, storeArguments(p.Sizing)...), parameterArguments(d.parameters)...)

	command := exec.CommandContext(context.WithoutCancel(ctx), program("d"), arguments...)
	command.Env = append(os.Environ(), mallocConf, "TMPDIR="+options.StateDir)
	var err error
	if d.Group, err = process.Start(command, func(line string) { d.hear(line, onChild) }); err != nil {
		return nil, err
	}
	if err := d.awaitManager(ctx); err != nil {
		d.Kill()
		return nil, err
	}
	return d, nil
}

func storeArguments(sizing plan.Sizing) []string {
	var arguments []string
	for _, store := range append(stores(sizing), store{"Transient", sizing.Transient}) {
		arguments = append(arguments, "-s", fmt.Sprintf("%s=malloc,%d", store.Name, store.Size))
	}
	return arguments
}

func (d *daemon) hear(line string, onChild func(first bool)) {
	if match := childStarted.FindStringSubmatch(line); match != nil {
		pid, _ := strconv.ParseInt(match[1], 10, 64)
		onChild(d.child.Swap(pid) == 0)
	}
	switch {
	case routine.MatchString(line):
	case d.child.Load() == 0:
		d.output = append(d.output, line)
	default:
		slog.Info("varnishd", "said", line)
	}
}

func (d *daemon) awaitManager(ctx context.Context) error {
	// The management port's secret is the last entry in the index. Its content is written after that.
	index := filepath.Join(d.workDir, "_.vsm_mgt", "_.index")
	for {
		if published, _ := os.ReadFile(index); strings.Contains(string(published), " -S") && d.command(ctx, "ping") == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-d.Exited:
			return fmt.Errorf("varnishd did not start: %s", strings.Join(d.output, "; "))
		case <-time.After(5 * time.Millisecond):
		}
	}
}
