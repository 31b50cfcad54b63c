package main

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"os"
	"strings"

	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

//go:embed varnish.yaml
var plainVarnish string

// node runs both caches.
var node = kube.Workers[0]

// site is the cluster, with this program as both the origin and a worker node outside it.
type site struct {
	// cache is the operator's.
	cache  kube.Cache
	origin *sim.Stratum1
	server *sim.Server
	// Addresses on the nodes' network.
	self, node string
	undo       [][]string
}

func (s *site) open() error {
	cluster, err := kube.Connect()
	if err != nil {
		return err
	}
	if s.self, err = kube.OwnIP(); err != nil {
		return err
	}
	if s.node, err = kube.ContainerIP(node); err != nil {
		return err
	}
	s.origin = sim.NewStratum1()
	if s.server, err = sim.Listen(net.JoinHostPort(s.self, "0"), s.origin); err != nil {
		return err
	}
	if s.undo, err = kube.Admit(s.server.Addr); err != nil {
		return err
	}
	if s.cache, err = cluster.NewCache("site"); err != nil {
		return err
	}
	s.undo = append(s.undo, []string{"kubectl", "delete", "namespace", s.cache.Namespace})
	if err := kube.ResetNamespaces(kube.OperatorNamespace); err != nil {
		return err
	}
	return kube.InstallOperator(kube.OperatorChart)
}

func (s *site) close() {
	if err := kube.RunAll(s.undo...); err != nil {
		fmt.Fprintln(os.Stderr, "cleaning up:", err)
	}
	if s.server != nil {
		s.server.Stop()
	}
}

func (s *site) spec(more ...string) []string {
	return append([]string{
		"cvmfs: {origins: [{url: '" + s.server.URL + "'}]}",
		"access: {clients: ['" + s.self + "']}",
		"expose: {type: NodePort}",
		"storage: {memory: 512Mi}",
		"placement: {nodeSelector: {kubernetes.io/hostname: " + node + "}}",
	}, more...)
}

// startVarnish starts plain Varnish from the image that the operator's cache runs.
func (s *site) startVarnish() error {
	image, err := kube.Run(s.cache.Kubectl("get", "deployment", s.cache.Name, "-o", "jsonpath={.spec.template.spec.containers[0].image}")...)
	if err != nil {
		return err
	}
	manifest := strings.NewReplacer("$IMAGE", image, "$NODE", node, "$ORIGIN", s.server.Addr).Replace(plainVarnish)
	_, err = kube.RunWithInput(manifest, s.cache.Kubectl("apply", "-f", "-")...)
	return err
}

// url is a Service's NodePort, once it answers.
func (s *site) url(ctx context.Context, service string) (string, error) {
	port, err := kube.Run(s.cache.Kubectl("get", "service", service, "-o", "jsonpath={.spec.ports[0].nodePort}")...)
	if err != nil {
		return "", err
	}
	url := "http://" + net.JoinHostPort(s.node, port)
	return url, kube.Await(ctx, func() error {
		_, err := read(ctx, url, sim.Objects()[0])
		return err
	})
}
