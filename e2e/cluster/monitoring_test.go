//go:build e2e

package cluster_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// clientRequestsOID is Squid's cacheProtoClientHttpRequests, without the .0, as MRTG asks for it.
const clientRequestsOID = "1.3.6.1.4.1.3495.1.3.2.1.1"

// poll returns the different values that so many polls of the request counter gave.
func (h host) poll(address, community string, times int) ([]string, error) {
	output, err := kube.Run(h.sim("poll", address, clientRequestsOID, "--community", community, "--count", strconv.Itoa(times))...)
	return slices.Compact(strings.Fields(output)), err
}

// awaitPoll waits until the agent has counted just so many requests.
func (h host) awaitPoll(t *testing.T, address, community string, requests int) {
	t.Helper()
	eventually(t, func() error {
		values, err := h.poll(address, community, 1)
		if err == nil && values[0] != strconv.Itoa(requests) {
			return fmt.Errorf("SNMP counts %s requests, want %d", values[0], requests)
		}
		return err
	})
}

func TestReplicasGiveTheirOwnMetricsAndOneSNMPSeries(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		const community = "from-a-secret"
		run(t, c.Kubectl("create", "secret", "generic", "snmp", "--from-literal=community="+community)...)
		c.apply(t, cvmfs, "replicas: 2", "monitoring: {snmp: {communitySecretRef: {name: snmp, key: community}}}")
		pods, objects := c.awaitSharing(t, 2), len(sim.Objects())
		podClient.read(t, "cvmfs", podURL(pods[0]), "miss", "hit", "hit")
		podClient.read(t, "cvmfs", podURL(pods[1]), "hit")

		for i, want := range []struct{ hits, misses int }{{2 * objects, objects}, {objects, 0}} {
			eventually(t, func() error {
				metrics, err := podClient.get(httpURL(pods[i].Status.PodIP, kube.AdminPort) + "/metrics")
				return errors.Join(err, kube.Contains(metrics,
					fmt.Sprintf("cacheproxy_hits_total{service=\"cvmfs\"} %d\n", want.hits),
					fmt.Sprintf("cacheproxy_misses_total{service=\"cvmfs\"} %d\n", want.misses),
					"varnish_main_cache_hit", originHost+":8000"))
			})
		}

		checkSteady := func() {
			t.Helper()
			values, err := podClient.poll(c.Name+"."+c.Namespace+".svc:3401", community, 30)
			must(t, err)
			if want := []string{strconv.Itoa(4 * objects)}; !slices.Equal(values, want) {
				t.Errorf("polls through the Service gave %v, want only %v", values, want)
			}
		}
		// Replicas find each other through DNS, which takes some seconds to list a new one.
		for _, pod := range pods {
			podClient.awaitPoll(t, pod.Status.PodIP+":3401", community, 4*objects)
		}
		checkSteady()

		run(t, c.Kubectl("delete", "pod", pods[0].Name)...)
		c.awaitPods(t, 2)
		checkSteady()
	})
}

func TestKubectlPluginWorksOnEveryReplica(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.apply(t, cvmfs, "replicas: 2")
		pods := c.awaitSharing(t, 2)
		podClient.read(t, "cvmfs", podURL(pods[0]), "miss")
		podClient.read(t, "cvmfs", podURL(pods[1]), "hit")

		eventually(t, func() error {
			return kube.Contains(run(t, c.Kubectl("cacheproxy", "status")...),
				"2 of 2 replicas ready", pods[0].Name, pods[1].Name, "50.0%", originHost+":8000", "CVMFS_HTTP_PROXY=", c.Name+"."+c.Namespace+".svc")
		})
		must(t, kube.Contains(run(t, c.Kubectl("cacheproxy", "doctor", c.Name, "--repository", sim.Repository)...),
			pods[0].Name, pods[1].Name, originHost+":8000"))

		run(t, c.Kubectl("cacheproxy", "purge", c.Name, "--repository", "other.example.org")...)
		podClient.read(t, "cvmfs", podURL(pods[0]), "hit")
		var purged struct{ Replicas []struct{ Result any } }
		must(t, json.Unmarshal([]byte(run(t, c.Kubectl("cacheproxy", "purge", c.Name, "--all", "--output=json")...)), &purged))
		if len(purged.Replicas) != 2 || purged.Replicas[0].Result == nil || purged.Replicas[1].Result == nil {
			t.Errorf("purge gave %+v, want a result for each replica", purged)
		}
		// A copy left on either replica would be a hit.
		podClient.read(t, "cvmfs", podURL(pods[1]), "miss")
	})
}

func TestDoctorNamesADeadOriginAndFails(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		dead := httpURL(podClient.ip, 8000)
		c.apply(t, "cvmfs: {origins: [{url: '"+dead+"'}, {url: '"+originURL+"'}]}")
		podClient.awaitAnswer(t, c.url(), http.StatusOK)
		_, err := kube.Run(c.Kubectl("cacheproxy", "doctor", "--repository", sim.Repository)...)
		must(t, kube.Contains(fmt.Sprint(err), "exit status 1", podClient.ip+":8000", "refuse"))
	})
}
