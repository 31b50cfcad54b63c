//go:build e2e

// Package cluster_test uses the real images on kind as an admin would, with kubectl and helm.
// `make e2e` runs it.
package cluster_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/kube"
)

const (
	simNamespace = "e2e"
	originHost   = "origin." + simNamespace + ".svc"
	originURL    = "http://" + originHost + ":8000"
)

var (
	api *kube.Cluster

	// Clients in pods, and clients on the nodes' network that are no part of the cluster.
	podClient, podStranger, outsideClient, outsideStranger host
)

func TestMain(m *testing.M) {
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, "setting up:", errors.Join(err, removeOutsiders()))
		os.Exit(1)
	}
	m.Run()
	if err := removeOutsiders(); err != nil {
		fmt.Fprintln(os.Stderr, "tearing down:", err)
		os.Exit(1)
	}
}

func setUp() (err error) {
	if err := os.Chdir("../.."); err != nil {
		return err
	}
	if api, err = kube.Connect(); err != nil {
		return err
	}
	if err := kube.ResetNamespaces(simNamespace, kube.OperatorNamespace); err != nil {
		return err
	}
	if _, err := kube.Run("kubectl", "-n", simNamespace, "apply", "-f", "e2e/demo/sim.yaml"); err != nil {
		return err
	}
	if err := kube.InstallOperator(kube.OperatorChart); err != nil {
		return err
	}
	if _, err := kube.Run("kubectl", "-n", simNamespace, "wait", "--for=condition=Ready", "pod/origin", "pod/client", kube.TimeoutFlag); err != nil {
		return err
	}

	var errs [4]error
	podClient, errs[0] = podHost("client")
	podStranger, errs[1] = podHost("origin")
	outsideClient, errs[2] = startOutsider()
	outsideStranger, errs[3] = startOutsider()
	return errors.Join(errs[:]...)
}
