# An origin for CVMFS and Frontier, and a pod in which to run clients. Both stay on the control
# plane, so that the workers can be drained.
apiVersion: v1
kind: Service
metadata:
  name: origin
spec:
  selector: {app: origin}
  ports: [{port: 8000}]
---
apiVersion: v1
kind: Pod
metadata:
  name: origin
  labels: {app: origin}
spec:
  nodeName: cacheproxy-control-plane
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: origin
      image: localhost/cacheproxy-sim:latest
      imagePullPolicy: Never
      args: [origin, ":8000", --latency, 20ms]
      readinessProbe: {tcpSocket: {port: 8000}, periodSeconds: 1, failureThreshold: 60}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Pod
metadata:
  name: client
spec:
  nodeName: cacheproxy-control-plane
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: client
      image: localhost/cacheproxy-sim:latest
      imagePullPolicy: Never
      args: [idle]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
