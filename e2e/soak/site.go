package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const (
	replicas      = 3
	originLatency = 10 * time.Millisecond
)

// site is the cache on the cluster, with this program as its origins and its worker nodes.
type site struct {
	repository           *repository
	database             *database
	stratum1s, frontiers origins

	cluster *kube.Cluster
	cache   kube.Cache
	ownIP   string
	// proxies are the Service's port on each node.
	proxies []string
	// The number of changes so far, from which the spec is made.
	liveChanges, restartingChanges int
	undo                           [][]string
}

func (s *site) open(ctx context.Context) (err error) {
	if s.cluster, err = kube.Connect(); err != nil {
		return err
	}
	if err := s.startOrigins(); err != nil {
		return err
	}
	if err := errors.Join(kube.ResetNamespaces(kube.OperatorNamespace), kube.InstallOperator(kube.OperatorChart)); err != nil {
		return err
	}
	if s.cache, err = s.cluster.NewCache("soak"); err != nil {
		return err
	}
	// A node for each replica gives each an address of its own, as at a site.
	for i, node := range kube.Nodes {
		if err := s.keep(kube.MakeVolume(s.cache.Namespace+"-"+strconv.Itoa(i), s.cache.Namespace, node)); err != nil {
			return err
		}
	}
	s.undo = slices.Insert(s.undo, 0, []string{"kubectl", "delete", "namespace", s.cache.Namespace})
	if err := s.cache.Submit(s.spec(goodVCL)...); err != nil {
		return err
	}
	if _, err := s.cache.Pods().Await(ctx, replicas); err != nil {
		return err
	}
	return s.findProxies(ctx)
}

// keep remembers how to undo a step.
func (s *site) keep(undo [][]string, err error) error {
	s.undo = append(s.undo, undo...)
	return err
}

func (s *site) close() (err error) {
	for _, command := range s.undo {
		err = errors.Join(err, kube.RunAll(command))
	}
	return err
}

func (s *site) startOrigins() (err error) {
	if s.ownIP, err = kube.OwnIP(); err != nil {
		return err
	}
	s.stratum1s = origins{service: cvmfs, faults: stratum1Faults(s.repository)}
	s.frontiers = origins{service: frontier, faults: frontierFaults()}
	// Below the ephemeral ports, one of which a client could take while its server is dead.
	port := 18000
	start := func(of *origins, handler http.Handler, simulated *sim.Origin) error {
		port++
		server, err := sim.Listen(net.JoinHostPort(s.ownIP, strconv.Itoa(port)), handler)
		if err != nil {
			return err
		}
		simulated.SetLatency(originLatency)
		of.servers = append(of.servers, origin{server.Addr, server, simulated})
		return s.keep(kube.Admit(server.Addr))
	}
	for _, server := range s.repository.servers {
		err = errors.Join(err, start(&s.stratum1s, server, &server.Origin))
	}
	for _, server := range s.database.servers {
		err = errors.Join(err, start(&s.frontiers, server, &server.Origin))
	}
	return err
}

func (s *site) findProxies(ctx context.Context) error {
	var service corev1.Service
	if err := s.cache.Get(ctx, &service); err != nil {
		return err
	}
	for _, node := range kube.Nodes {
		ip, err := kube.ContainerIP(node)
		if err != nil {
			return err
		}
		proxy := net.JoinHostPort(ip, strconv.Itoa(int(service.Spec.Ports[0].NodePort)))
		err = kube.Await(ctx, func() error {
			conn, err := net.DialTimeout("tcp", proxy, time.Second)
			if err != nil {
				return err
			}
			return conn.Close()
		})
		if err != nil {
			return err
		}
		s.proxies = append(s.proxies, proxy)
	}
	return nil
}

func (s *site) publish() error {
	s.repository.publish()
	s.database.publish()
	return nil
}

// The variable that the spec's VCL sets.
const (
	goodVCL = "resp.http.X-Change"
	badVCL  = "resp.no_such_field"
)

// spec differs in several live fields after each live change. The memory limit is near the least
// that works, so that the stores fill at once and a leak meets the limit.
func (s *site) spec(variable string) []string {
	n := s.liveChanges
	order := func(o origins) string {
		return fmt.Sprintf("origins: [{url: 'http://%s'}, {url: 'http://%s'}]", o.servers[n%2].address, o.servers[1-n%2].address)
	}
	monitoring := "snmp: {}"
	if n%3 == 2 {
		monitoring += ", accessLog: {}"
	}
	return []string{
		fmt.Sprintf("replicas: %d", replicas),
		fmt.Sprintf("cvmfs: {%s, readAhead: %t}", order(s.stratum1s), n%4 != 3),
		fmt.Sprintf("frontier: {%s}", order(s.frontiers)),
		"expose: {type: NodePort}",
		"placement: {tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]}",
		fmt.Sprintf("access: {clients: ['%s', '192.0.2.%d']}", s.ownIP, n%256),
		fmt.Sprintf("resources: {limits: {memory: %dMi}}", 256+16*s.restartingChanges),
		fmt.Sprintf("storage: {disk: {size: %dMi, claimPerReplica: {storageClassName: %s}}}", 128+32*(n%2), s.cache.Namespace),
		fmt.Sprintf("monitoring: {%s}", monitoring),
		fmt.Sprintf(`varnish: {vcl: 'sub vcl_deliver { set %s = "%d"; }'}`, variable, n),
	}
}
