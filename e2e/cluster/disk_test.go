//go:build e2e

package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/kube"
)

const claim = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: existing}
spec:
  storageClassName: %s
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
`

var diskNode = kube.Workers[1]

// makeVolumes makes a volume on each node, whose storage class has the namespace's name.
func (c cache) makeVolumes(t *testing.T, nodes ...string) {
	t.Helper()
	for _, node := range nodes {
		undo, err := kube.MakeVolume(c.Namespace+"-"+node, c.Namespace, node)
		t.Cleanup(func() { must(t, kube.RunAll(undo...)) })
		must(t, err)
	}
}

// checkDiskOutlivesPods fills the disk, and reads it back after a time with no pod and after a rollout.
func (c cache) checkDiskOutlivesPods(t *testing.T, disk string, spec ...string) {
	t.Helper()
	origin := c.startOrigin(t)
	with := func(replicas int, memory string) []string {
		return append([]string{
			origin.of("cvmfs"), fmt.Sprint("replicas: ", replicas),
			"storage: {memory: " + memory + ", disk: {size: 64Mi, " + disk + "}}",
		}, spec...)
	}
	must(t, c.Submit(with(1, "64Mi")...))
	podClient.read(t, "cvmfs", podURL(c.awaitPods(t, 1)[0]), "miss")
	before := origin.served(t)

	// With no pod left to warm the next, only the disk can spare the origin.
	must(t, c.Submit(with(0, "64Mi")...))
	c.awaitPods(t, 0)
	must(t, c.Submit(with(1, "64Mi")...))
	podClient.read(t, "cvmfs", podURL(c.awaitPods(t, 1)[0]), "any")
	origin.checkRefetched(t, before, 1)

	podClient.read(t, "cvmfs", podURL(c.roll(t, with(1, "96Mi")...)[0]), "any")
	origin.checkRefetched(t, before, 1)
}

// checkClaimOutlivesCache removes the cache, and wants its one claim to stay.
func (c cache) checkClaimOutlivesCache(t *testing.T) {
	t.Helper()
	if c.way == operator {
		run(t, c.Kubectl("delete", "cacheproxy", c.Name, "--cascade=foreground")...)
	} else {
		run(t, c.Helm("uninstall", c.Name, "--cascade=foreground")...)
	}
	c.awaitPods(t, 0)
	claims := run(t, c.Kubectl("get", "persistentvolumeclaims", "-o",
		"jsonpath={.items[*].status.phase}{.items[*].metadata.deletionTimestamp}{.items[*].metadata.ownerReferences}")...)
	if claims != "Bound" {
		t.Errorf("the claims are %q, want one that is Bound, with no owner and not being deleted", claims)
	}
}

func TestDiskOnAClaimPerReplicaOutlivesPodsAndTheCache(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.makeVolumes(t, diskNode)
		c.checkDiskOutlivesPods(t, "claimPerReplica: {storageClassName: "+c.Namespace+"}")
		c.checkClaimOutlivesCache(t)
	})
}

func TestEncryptedDiskOnAnExistingClaimOutlivesPodsAndTheCache(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.makeVolumes(t, diskNode)
		_, err := kube.RunWithInput(fmt.Sprintf(claim, c.Namespace), c.Kubectl("create", "-f", "-")...)
		must(t, err)
		run(t, c.Kubectl("create", "secret", "generic", "disk", "--from-literal=key="+strings.Repeat("0123abcd", 8))...)
		c.checkDiskOutlivesPods(t, "existingClaim: existing, encryption: {keySecretRef: {name: disk, key: key}}")
		c.checkClaimOutlivesCache(t)
	})
}

func TestSquidsDiskOnAHostPathOutlivesPods(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.allowHostAccess(t)
		dir := "/var/" + c.Namespace
		run(t, "docker", "exec", diskNode, "mkdir", "--mode=777", dir)
		c.checkDiskOutlivesPods(t, "hostPath: "+dir,
			"engine: Squid", "placement: {nodeSelector: {kubernetes.io/hostname: "+diskNode+"}}")
	})
}
