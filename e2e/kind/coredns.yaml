# Only the cluster's own names resolve. Any other fails at once, and no query leaves.
apiVersion: v1
kind: ConfigMap
metadata:
  name: coredns
  namespace: kube-system
data:
  Corefile: |
    .:53 {
      health
      ready
      kubernetes cluster.local in-addr.arpa ip6.arpa {
        pods insecure
      }
    }
