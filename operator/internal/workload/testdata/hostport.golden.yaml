---
apiVersion: v1
data:
  cacheproxy.yaml: |
    apiVersion: cacheproxy.dev/v1alpha1
    kind: CacheProxy
    metadata:
      name: hostport
    spec:
      access:
        clients:
        - 192.0.2.0/24
      cvmfs: {}
      monitoring:
        snmp: {}
      storage:
        disk:
          size: 100Gi
        memory: 2Gi
      tls:
        certificates:
        - name: site
  fallback.yaml: |
    []
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/instance: hostport
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: hostport
  namespace: grid
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/instance: hostport
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: hostport
  namespace: grid
spec:
  minReadySeconds: 5
  replicas: 1
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/instance: hostport
      app.kubernetes.io/name: cacheproxy
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
    type: RollingUpdate
  template:
    metadata:
      annotations:
        cacheproxy.dev/restart-inputs: engine=Varnish cvmfs=true frontier=false memory=2Gi
          transient=auto
      labels:
        app.kubernetes.io/instance: hostport
        app.kubernetes.io/name: cacheproxy
        cacheproxy.dev/disk: hostPath
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                app.kubernetes.io/instance: hostport
                app.kubernetes.io/name: cacheproxy
                cacheproxy.dev/disk: hostPath
            topologyKey: kubernetes.io/hostname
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
        - hostport-pods.grid.svc:9132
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
          hostPort: 3128
          name: cache
          protocol: TCP
        - containerPort: 6083
          name: proxy
          protocol: TCP
        - containerPort: 8443
          hostPort: 8443
          name: tls
          protocol: TCP
        - containerPort: 9131
          name: admin
          protocol: TCP
        - containerPort: 9132
          name: peer
          protocol: TCP
        - containerPort: 3401
          hostPort: 3401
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
          requests:
            memory: 2823Mi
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
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 65
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/instance: hostport
            app.kubernetes.io/name: cacheproxy
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - configMap:
          name: hostport
        name: config
      - emptyDir:
          medium: Memory
        name: state
      - emptyDir: {}
        name: scratch
      - name: peers
        secret:
          secretName: hostport-peers
      - name: secrets
        projected:
          sources:
          - secret:
              items:
              - key: tls.crt
                path: site/tls.crt
              name: site
          - secret:
              items:
              - key: tls.key
                path: site/tls.key
              name: site
      - hostPath:
          path: /srv/cache
          type: Directory
        name: disk
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: hostport
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: hostport
  namespace: grid
spec:
  ipFamilyPolicy: PreferDualStack
  ports:
  - name: cache
    port: 3128
    protocol: TCP
    targetPort: cache
  - name: tls
    port: 8443
    protocol: TCP
    targetPort: tls
  - name: snmp
    port: 3401
    protocol: UDP
    targetPort: snmp
  selector:
    app.kubernetes.io/instance: hostport
    app.kubernetes.io/name: cacheproxy
  type: ClusterIP
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: hostport
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: hostport-pods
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
    app.kubernetes.io/instance: hostport
    app.kubernetes.io/name: cacheproxy
  type: ClusterIP
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/instance: hostport
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: hostport
  namespace: grid
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: hostport
      app.kubernetes.io/name: cacheproxy
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  labels:
    app.kubernetes.io/instance: hostport
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: hostport
  namespace: grid
spec:
  namespaceSelector: {}
  podMetricsEndpoints:
  - path: /metrics
    port: admin
    relabelings:
    - action: replace
      replacement: hostport
      targetLabel: cacheproxy
  selector:
    matchLabels:
      app.kubernetes.io/instance: hostport
      app.kubernetes.io/name: cacheproxy
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/instance: hostport
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: hostport
  namespace: grid
spec:
  ingress:
  - from:
    - ipBlock:
        cidr: 192.0.2.0/24
    ports:
    - port: 6081
      protocol: TCP
  - from:
    - ipBlock:
        cidr: 192.0.2.0/24
    ports:
    - port: 8443
      protocol: TCP
  - from:
    - namespaceSelector: {}
    ports:
    - port: 9131
      protocol: TCP
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/instance: hostport
          app.kubernetes.io/name: cacheproxy
    ports:
    - port: 9132
      protocol: TCP
  - from:
    - ipBlock:
        cidr: ::1/128
    - ipBlock:
        cidr: 2001:1458::/31
    - ipBlock:
        cidr: 188.185.48.0/20
    - ipBlock:
        cidr: 188.184.128.0/17
    - ipBlock:
        cidr: 188.185.128.0/17
    - ipBlock:
        cidr: 128.142.0.0/16
    - ipBlock:
        cidr: 192.168.0.0/16
    - ipBlock:
        cidr: 172.16.0.0/12
    - ipBlock:
        cidr: 100.64.0.0/10
    - ipBlock:
        cidr: 10.0.0.0/8
    - ipBlock:
        cidr: 127.0.0.0/8
    - ipBlock:
        cidr: fc00::/7
    ports:
    - port: 3401
      protocol: UDP
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: hostport
      app.kubernetes.io/name: cacheproxy
  policyTypes:
  - Ingress
