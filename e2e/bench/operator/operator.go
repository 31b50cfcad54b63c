// Package operator measures how the real operator copes with many CacheProxies on a real API server.
package operator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/procfs"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
)

// restTime is how long writes are counted when there should be none.
const restTime = 20 * time.Second

// Measure is the row.
func Measure(ctx context.Context, l *rig.Lab) (result string, err error) {
	program, err := l.Build(ctx, "./operator/cmd/operator")
	if err != nil {
		return "", err
	}
	ctrl.SetLogger(logr.Discard())
	environment := &envtest.Environment{
		CRDDirectoryPaths: []string{"config/crd/bases"}, ErrorIfCRDPathMissing: true, UseExistingCluster: new(false),
		ControlPlaneStartTimeout: 3 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}
	// envtest's own range has room for only 254 Services.
	environment.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "10.96.0.0/16")
	config, err := environment.Start()
	defer func() { err = errors.Join(err, environment.Stop()) }()
	if err != nil {
		return "", err
	}
	kubeconfig := filepath.Join(l.Dir, "kubeconfig")
	c, err := newCluster(config)
	if err := errors.Join(err, os.WriteFile(kubeconfig, environment.KubeConfig, 0o600)); err != nil {
		return "", err
	}
	count := l.CacheProxies
	log.Printf("creating %d CacheProxies", count)
	if err := c.createCaches(ctx, count); err != nil {
		return "", err
	}

	log.Print("starting the operator")
	var built time.Duration
	var atRest, afterRestart int
	idle := func() error {
		rig.Sleep(ctx, restTime)
		return ctx.Err()
	}
	start := time.Now()
	firstPeak, err := withOperator(program, kubeconfig, func() (err error) {
		if err := c.awaitBuilt(ctx, count); err != nil {
			return err
		}
		built = time.Since(start)
		log.Printf("built in %.1f s; counting writes at rest", built.Seconds())
		// The last status writes may still be answered by a reconciliation under way.
		rig.Sleep(ctx, 2*time.Second)
		atRest, err = c.writesDuring(ctx, idle)
		return err
	})
	if err != nil {
		return "", err
	}
	log.Print("restarting the operator")
	var secondPeak uint64
	afterRestart, err = c.writesDuring(ctx, func() (err error) {
		restart := time.Now()
		secondPeak, err = withOperator(program, kubeconfig, func() error {
			if err := c.awaitLeader(ctx, restart); err != nil {
				return err
			}
			return idle()
		})
		return err
	})
	if err != nil {
		return "", err
	}
	t := rig.NewTable(fmt.Sprint(count, " CacheProxies"), "Measured", "Target")
	t.Add("From the operator's start until all have their seven objects and a status", rig.Figure(built.Seconds())+" s", "60 s for 500")
	t.Add("The operator's peak resident memory", fmt.Sprint(max(firstPeak, secondPeak)/rig.MiB, " MiB"), "200 MiB for 500")
	t.Add("Writes at rest, its lease aside", rig.Whole(atRest), "0")
	t.Add("Writes after a restart, its lease aside", rig.Whole(afterRestart), "0")
	return t.Finish(fmt.Sprintf("writes were counted for %.0f s each time", restTime.Seconds())), nil
}

// withOperator runs the operator for the time of a function, and returns its peak resident bytes.
func withOperator(program, kubeconfig string, during func() error) (peak uint64, err error) {
	operator := exec.Command(program, "--kubeconfig", kubeconfig, "--operator-namespace", namespace,
		"--leader-election-id", leaseName, "--metrics-bind-address", "0", "--health-probe-bind-address", "0")
	var output bytes.Buffer
	operator.Stderr = &output
	if err := operator.Start(); err != nil {
		return 0, err
	}
	defer func() {
		if err = errors.Join(err, operator.Process.Signal(syscall.SIGTERM), operator.Wait()); err != nil {
			err = fmt.Errorf("%w\nthe operator's log:\n%s", err, &output)
		}
	}()
	if err := during(); err != nil {
		return 0, err
	}
	process, err := procfs.NewProc(operator.Process.Pid)
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return status.VmHWM, err
}
