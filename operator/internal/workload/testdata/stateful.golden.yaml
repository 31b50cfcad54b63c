---
apiVersion: v1
data:
  cacheproxy.yaml: |
    apiVersion: cacheproxy.dev/v1alpha1
    kind: CacheProxy
    metadata:
      name: stateful
    spec:
      cvmfs:
        readAhead: false
      engine: Squid
      monitoring:
        snmp:
          communitySecretRef:
            key: community
            name: keys
      storage:
        disk:
          encryption:
            keySecretRef:
              key: disk
              name: keys
          size: 100Gi
  fallback.yaml: |
    []
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/instance: stateful
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: stateful
  namespace: grid
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels:
    app.kubernetes.io/instance: stateful
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: stateful
  namespace: grid
spec:
  minReadySeconds: 5
  podManagementPolicy: Parallel
  replicas: 3
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/instance: stateful
      app.kubernetes.io/name: cacheproxy
  serviceName: stateful-pods
  template:
    metadata:
      annotations:
        cacheproxy.dev/restart-inputs: engine=Squid cvmfs=true frontier=false memory=auto
          transient=auto
      labels:
        app.kubernetes.io/instance: stateful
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
                - AMD
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "23"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "1"
                - "49"
            weight: 60
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - AMD
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "25"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "1"
                - "17"
                - "160"
            weight: 80
          - preference:
              matchExpressions:
              - key: feature.node.kubernetes.io/cpu-model.vendor_id
                operator: In
                values:
                - AMD
              - key: feature.node.kubernetes.io/cpu-model.family
                operator: In
                values:
                - "26"
              - key: feature.node.kubernetes.io/cpu-model.id
                operator: In
                values:
                - "2"
                - "17"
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
        - stateful-pods.grid.svc:9132
        - --peer-secret-file
        - /etc/cacheproxy/peers/secret
        image: example.org/cache-squid:1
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
        - mountPath: /etc/cacheproxy/secrets
          name: secrets
          readOnly: true
        - mountPath: /run/cacheproxy/disk
          name: disk
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 65
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/instance: stateful
            app.kubernetes.io/name: cacheproxy
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - configMap:
          name: stateful
        name: config
      - emptyDir:
          medium: Memory
        name: state
      - emptyDir: {}
        name: scratch
      - name: peers
        secret:
          secretName: stateful-peers
      - name: secrets
        projected:
          sources:
          - secret:
              items:
              - key: community
                path: keys/community
              name: keys
          - secret:
              items:
              - key: disk
                path: keys/disk
              name: keys
  volumeClaimTemplates:
  - metadata:
      name: disk
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 113Gi
      storageClassName: fast
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: stateful
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: stateful
  namespace: grid
spec:
  ipFamilyPolicy: PreferDualStack
  ports:
  - name: cache
    port: 6081
    protocol: TCP
    targetPort: cache
  - name: snmp
    port: 3401
    protocol: UDP
    targetPort: snmp
  selector:
    app.kubernetes.io/instance: stateful
    app.kubernetes.io/name: cacheproxy
  type: ClusterIP
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: stateful
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: stateful-pods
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
    app.kubernetes.io/instance: stateful
    app.kubernetes.io/name: cacheproxy
  type: ClusterIP
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/instance: stateful
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: stateful
  namespace: grid
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: stateful
      app.kubernetes.io/name: cacheproxy
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  labels:
    app.kubernetes.io/instance: stateful
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: stateful
  namespace: grid
spec:
  namespaceSelector: {}
  podMetricsEndpoints:
  - path: /metrics
    port: admin
    relabelings:
    - action: replace
      replacement: stateful
      targetLabel: cacheproxy
  selector:
    matchLabels:
      app.kubernetes.io/instance: stateful
      app.kubernetes.io/name: cacheproxy
