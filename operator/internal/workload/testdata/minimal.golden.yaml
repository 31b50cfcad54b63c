---
apiVersion: v1
data:
  cacheproxy.yaml: |
    apiVersion: cacheproxy.dev/v1alpha1
    kind: CacheProxy
    metadata:
      name: minimal
    spec:
      cvmfs: {}
  fallback.yaml: |
    []
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/instance: minimal
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: minimal
  namespace: grid
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/instance: minimal
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: minimal
  namespace: grid
spec:
  minReadySeconds: 5
  replicas: 1
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/instance: minimal
      app.kubernetes.io/name: cacheproxy
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        cacheproxy.dev/restart-inputs: engine=Varnish cvmfs=true frontier=false memory=auto
          transient=auto
      labels:
        app.kubernetes.io/instance: minimal
        app.kubernetes.io/name: cacheproxy
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "6"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "45"
            weight: 45
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "6"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "62"
            weight: 50
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "6"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "63"
            weight: 55
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "6"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "79"
                - "86"
            weight: 60
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "6"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "85"
            weight: 65
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "6"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "106"
                - "108"
            weight: 70
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "6"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "143"
            weight: 75
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "6"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "207"
            weight: 80
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "6"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "175"
            weight: 85
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "6"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "173"
                - "174"
            weight: 90
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "6"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "221"
            weight: 95
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - Intel
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "19"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "1"
            weight: 100
      automountServiceAccountToken: false
      containers:
      - args:
        - serve
        - -f
        - /etc/cacheproxy/config/cacheproxy.yaml
        - --fallback-file
        - /etc/cacheproxy/config/fallback.yaml
        - --secrets-dir
        - /etc/cacheproxy/secrets
        - --state-dir
        - /run/cacheproxy
        - --proxy-listen
        - :6083
        - --peer-listen
        - :9132
        - --peers
        - minimal-pods.grid.svc:9132
        - --peer-secret-file
        - /etc/cacheproxy/peers/secret
        image: example.org/cache:1
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /livez
            port: admin
          periodSeconds: 10
          timeoutSeconds: 5
        name: cache
        ports:
        - containerPort: 6081
          name: cache
          protocol: TCP
        - containerPort: 6083
          name: proxy
          protocol: TCP
        - containerPort: 8443
          name: tls
          protocol: TCP
        - containerPort: 9131
          name: admin
          protocol: TCP
        - containerPort: 9132
          name: peer
          protocol: TCP
        - containerPort: 3401
          name: snmp
          protocol: UDP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /readyz
            port: admin
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 180
          httpGet:
            path: /readyz
            port: admin
          periodSeconds: 1
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/cacheproxy/config
          name: config
          readOnly: true
        - mountPath: /run/cacheproxy
          name: state
        - mountPath: /run/cacheproxy/scratch
          name: scratch
        - mountPath: /etc/cacheproxy/peers
          name: peers
          readOnly: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 65
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/instance: minimal
            app.kubernetes.io/name: cacheproxy
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - configMap:
          name: minimal
        name: config
      - emptyDir:
          medium: Memory
        name: state
      - emptyDir: {}
        name: scratch
      - name: peers
        secret:
          secretName: minimal-peers
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: minimal
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: minimal
  namespace: grid
spec:
  ipFamilyPolicy: PreferDualStack
  ports:
  - name: cache
    port: 6081
    protocol: TCP
    targetPort: cache
  selector:
    app.kubernetes.io/instance: minimal
    app.kubernetes.io/name: cacheproxy
  type: ClusterIP
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: minimal
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: minimal-pods
  namespace: grid
spec:
  clusterIP: None
  ports:
  - name: admin
    port: 9131
    protocol: TCP
    targetPort: admin
  - name: peer
    port: 9132
    protocol: TCP
    targetPort: peer
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/instance: minimal
    app.kubernetes.io/name: cacheproxy
  type: ClusterIP
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/instance: minimal
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: minimal
  namespace: grid
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: minimal
      app.kubernetes.io/name: cacheproxy
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  labels:
    app.kubernetes.io/instance: minimal
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: minimal
  namespace: grid
spec:
  namespaceSelector: {}
  podMetricsEndpoints:
  - path: /metrics
    port: admin
    relabelings:
    - action: replace
      replacement: minimal
      targetLabel: cacheproxy
  selector:
    matchLabels:
      app.kubernetes.io/instance: minimal
      app.kubernetes.io/name: cacheproxy
