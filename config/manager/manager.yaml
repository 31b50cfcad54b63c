apiVersion: apps/v1
kind: Deployment
metadata:
  name: cacheproxy-operator
  labels:
    app.kubernetes.io/name: cacheproxy-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cacheproxy-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cacheproxy-operator
    spec:
      serviceAccountName: cacheproxy-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: localhost/cacheproxy-operator:0.1.0
          args:
            - --cache-image=localhost/cacheproxy:0.1.0
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
