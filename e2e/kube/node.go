package kube

import (
	"fmt"
	"net"
)

// Each node is a container of its name. Only the workers run a cache that has no toleration.
var (
	Nodes   = []string{"cacheproxy-worker", "cacheproxy-worker2", "cacheproxy-control-plane"}
	Workers = Nodes[:2:2]
)

// ContainerIP is the address of a node, or of another container on the nodes' network.
func ContainerIP(name string) (string, error) {
	return Run("docker", "inspect", "--format={{.NetworkSettings.Networks.kind.IPAddress}}", name)
}

// OwnIP is this program's address on the nodes' network.
func OwnIP() (string, error) {
	return Run("docker", "inspect", "--format={{.NetworkSettings.Networks.kind.Gateway}}", Workers[0])
}

// Admit lets pods, which have no way out, reach one address at which this program listens. It
// returns the commands that close it again.
func Admit(address string) (undo [][]string, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	for _, node := range Nodes {
		rule := func(action string) []string {
			return []string{"docker", "exec", node, "iptables", "--wait", "-t", "mangle", action, "FORWARD", "-d", host, "-p", "tcp", "--dport", port, "-j", "ACCEPT"}
		}
		if _, err := Run(rule("--insert")...); err != nil {
			return undo, err
		}
		undo = append(undo, rule("--delete"))
	}
	return undo, nil
}

const localVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  storageClassName: %[2]s
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/%[1]s}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%[3]s]}]}]
`

// MakeVolume makes a volume of 1 GiB, for which the nodes have no provisioner. Like most, it belongs
// to root until kubelet gives it to a pod's fsGroup. It returns the commands that remove it.
func MakeVolume(name, class, node string) (undo [][]string, err error) {
	if _, err := Run("docker", "exec", node, "mkdir", "--mode=755", "/var/"+name); err != nil {
		return nil, err
	}
	_, err = RunWithInput(fmt.Sprintf(localVolume, name, class, node), "kubectl", "create", "-f", "-")
	return [][]string{
		{"kubectl", "delete", "persistentvolume", name, "--wait=false", "--ignore-not-found"},
		{"docker", "exec", node, "find", "/var/" + name, "-type", "f", "-delete"},
	}, err
}
