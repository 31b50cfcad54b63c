# Varnish with its default settings and built-in VCL.
apiVersion: v1
kind: Service
metadata:
  name: varnish
spec:
  type: NodePort
  externalTrafficPolicy: Local
  selector: {app: varnish}
  ports: [{port: 6081}]
---
apiVersion: v1
kind: Pod
metadata:
  name: varnish
  labels: {app: varnish}
spec:
  nodeName: $NODE
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  volumes: [{name: state, emptyDir: {medium: Memory}}]
  containers:
    - name: varnish
      image: $IMAGE
      command: [/usr/sbin/varnishd, -F, -a, ":6081", -b, "$ORIGIN", -s, "malloc,512m", -n, /run/cacheproxy/varnish]
      volumeMounts: [{name: state, mountPath: /run/cacheproxy}]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
