---
apiVersion: v1
data:
  cacheproxy.yaml: |
    apiVersion: cacheproxy.dev/v1alpha1
    kind: CacheProxy
    metadata:
      name: everything
    spec:
      access:
        clients:
        - 10.0.0.0/8
        - '!10.9.0.0/16'
        - 10.9.9.9
        - '!172.16.0.0/12'
        - 2001:db8::/32
        destinations:
        - '*.example.org'
      cvmfs:
        origins:
        - repositories:
          - '*.example.org'
          url: http://s1.example.org:8000
      expose:
        proxyProtocol:
          from:
          - 198.51.100.0/28
        type: LoadBalancer
      frontier:
        origins:
        - servlets:
          - atlr
          url: http://frontier.example.org:8000
      monitoring:
        accessLog: {}
        elasticsearch:
          url: http://logstash.example.org/
        snmp:
          communitySecretRef:
            key: community
            name: snmp
          sources:
          - 203.0.113.0/24
      resources:
        limits:
          memory: 8Gi
      site: EXAMPLE-T2
      storage:
        disk:
          size: 10Gi
        memory: 4Gi
        transient: 64Mi
      upstream:
        proxy: http://proxy.example.org:3128
      varnish:
        parameters:
          timeout_idle: 30
        vcl: |
          sub vcl_deliver {
            set resp.http.X-Site = "example";
          }
  fallback.yaml: |
    []
kind: ConfigMap
metadata:
  annotations:
    example.org/owner: grid
  labels:
    app.kubernetes.io/instance: everything
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
    team: grid
  name: everything
  namespace: grid
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    example.org/owner: grid
  labels:
    app.kubernetes.io/instance: everything
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
    team: grid
  name: everything
  namespace: grid
spec:
  minReadySeconds: 5
  replicas: 3
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/instance: everything
      app.kubernetes.io/name: cacheproxy
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        cacheproxy.dev/restart-inputs: engine=Varnish cvmfs=true frontier=true memory=4Gi
          transient=64Mi
        example.org/owner: grid
      labels:
        app.kubernetes.io/instance: everything
        app.kubernetes.io/name: cacheproxy
        team: grid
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
                - "106"
                - "108"
            weight: 70
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: example.org/rack
                operator: In
                values:
                - a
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
            - matchExpressions:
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
              matchFields:
              - key: metadata.name
                operator: In
                values:
                - node7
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
        - everything-pods.grid.svc:9132
        - --peer-secret-file
        - /etc/cacheproxy/peers/secret
        image: registry.example.org/cacheproxy:1.0
        imagePullPolicy: Always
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
            ephemeral-storage: 1Gi
            memory: 8Gi
          requests:
            cpu: 500m
            memory: 6Gi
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
      imagePullSecrets:
      - name: registry
      nodeSelector:
        example.org/role: cache
      priorityClassName: grid-services
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 65
      tolerations:
      - key: example.org/edge
        operator: Exists
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/instance: everything
            app.kubernetes.io/name: cacheproxy
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
      - labelSelector:
          matchLabels:
            app.kubernetes.io/instance: everything
            app.kubernetes.io/name: cacheproxy
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - configMap:
          name: everything
        name: config
      - emptyDir:
          medium: Memory
        name: state
      - emptyDir: {}
        name: scratch
      - name: peers
        secret:
          secretName: everything-peers
      - name: secrets
        projected:
          sources:
          - secret:
              items:
              - key: community
                path: snmp/community
              name: snmp
      - emptyDir: {}
        name: disk
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    example.org/owner: grid
    metallb.io/address-pool: grid
  labels:
    app.kubernetes.io/instance: everything
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
    team: grid
  name: everything
  namespace: grid
spec:
  externalTrafficPolicy: Local
  ipFamilyPolicy: PreferDualStack
  loadBalancerSourceRanges:
  - 10.0.0.0/13
  - 10.8.0.0/16
  - 10.9.9.9/32
  - 10.10.0.0/15
  - 10.12.0.0/14
  - 10.16.0.0/12
  - 10.32.0.0/11
  - 10.64.0.0/10
  - 10.128.0.0/9
  - 198.51.100.0/28
  - 203.0.113.0/24
  - 2001:db8::/32
  ports:
  - name: cache
    nodePort: 30128
    port: 3128
    protocol: TCP
    targetPort: proxy
  - name: snmp
    port: 161
    protocol: UDP
    targetPort: snmp
  selector:
    app.kubernetes.io/instance: everything
    app.kubernetes.io/name: cacheproxy
  type: LoadBalancer
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    example.org/owner: grid
  labels:
    app.kubernetes.io/instance: everything
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
    team: grid
  name: everything-pods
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
    app.kubernetes.io/instance: everything
    app.kubernetes.io/name: cacheproxy
  type: ClusterIP
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  annotations:
    example.org/owner: grid
  labels:
    app.kubernetes.io/instance: everything
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
    team: grid
  name: everything
  namespace: grid
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: everything
      app.kubernetes.io/name: cacheproxy
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  annotations:
    example.org/owner: grid
  labels:
    app.kubernetes.io/instance: everything
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
    release: kube-prometheus
    team: grid
  name: everything
  namespace: grid
spec:
  namespaceSelector: {}
  podMetricsEndpoints:
  - interval: 15s
    path: /metrics
    port: admin
    relabelings:
    - action: replace
      replacement: everything
      targetLabel: cacheproxy
  selector:
    matchLabels:
      app.kubernetes.io/instance: everything
      app.kubernetes.io/name: cacheproxy
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    example.org/owner: grid
  labels:
    app.kubernetes.io/instance: everything
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
    team: grid
  name: everything
  namespace: grid
spec:
  ingress:
  - from:
    - ipBlock:
        cidr: 10.9.9.9/32
    - ipBlock:
        cidr: 2001:db8::/32
    - ipBlock:
        cidr: 10.0.0.0/8
        except:
        - 10.9.0.0/16
    ports:
    - port: 6081
      protocol: TCP
  - from:
    - ipBlock:
        cidr: 198.51.100.0/28
    ports:
    - port: 6083
      protocol: TCP
  - from:
    - namespaceSelector:
        matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: In
          values:
          - cacheproxy-system
          - grid
          - monitoring
    ports:
    - port: 9131
      protocol: TCP
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/instance: everything
          app.kubernetes.io/name: cacheproxy
    ports:
    - port: 9132
      protocol: TCP
  - from:
    - ipBlock:
        cidr: 203.0.113.0/24
    ports:
    - port: 3401
      protocol: UDP
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: everything
      app.kubernetes.io/name: cacheproxy
  policyTypes:
  - Ingress
