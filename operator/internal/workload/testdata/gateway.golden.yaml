---
apiVersion: v1
data:
  cacheproxy.yaml: |
    apiVersion: cacheproxy.dev/v1alpha1
    kind: CacheProxy
    metadata:
      name: gateway
    spec:
      http:
        routes:
        - auth:
            url: http://oauth.grid.svc/check
          host: api.example.org
          origins:
          - url: http://api.grid.svc:8080
      tls:
        certificates:
        - name: www
        - name: api
        - name: www
  fallback.yaml: |
    []
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/instance: gateway
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: gateway
  namespace: grid
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/instance: gateway
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: gateway
  namespace: grid
spec:
  minReadySeconds: 5
  replicas: 1
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/instance: gateway
      app.kubernetes.io/name: cacheproxy
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        cacheproxy.dev/restart-inputs: engine=Varnish cvmfs=false frontier=false memory=auto
          transient=auto
      labels:
        app.kubernetes.io/instance: gateway
        app.kubernetes.io/name: cacheproxy
    spec:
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
        - gateway-pods.grid.svc:9132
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
        - mountPath: /etc/cacheproxy/secrets
          name: secrets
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
            app.kubernetes.io/instance: gateway
            app.kubernetes.io/name: cacheproxy
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - configMap:
          name: gateway
        name: config
      - emptyDir:
          medium: Memory
        name: state
      - emptyDir: {}
        name: scratch
      - name: peers
        secret:
          secretName: gateway-peers
      - name: secrets
        projected:
          sources:
          - secret:
              items:
              - key: tls.crt
                path: api/tls.crt
              name: api
          - secret:
              items:
              - key: tls.key
                path: api/tls.key
              name: api
          - secret:
              items:
              - key: tls.crt
                path: www/tls.crt
              name: www
          - secret:
              items:
              - key: tls.key
                path: www/tls.key
              name: www
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: gateway
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: gateway
  namespace: grid
spec:
  ipFamilyPolicy: PreferDualStack
  ports:
  - name: cache
    port: 6081
    protocol: TCP
    targetPort: cache
  - name: tls
    port: 443
    protocol: TCP
    targetPort: tls
  selector:
    app.kubernetes.io/instance: gateway
    app.kubernetes.io/name: cacheproxy
  type: ClusterIP
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: gateway
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: gateway-pods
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
    app.kubernetes.io/instance: gateway
    app.kubernetes.io/name: cacheproxy
  type: ClusterIP
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/instance: gateway
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: gateway
  namespace: grid
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: gateway
      app.kubernetes.io/name: cacheproxy
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  labels:
    app.kubernetes.io/instance: gateway
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: gateway
  namespace: grid
spec:
  namespaceSelector: {}
  podMetricsEndpoints:
  - path: /metrics
    port: admin
    relabelings:
    - action: replace
      replacement: gateway
      targetLabel: cacheproxy
  selector:
    matchLabels:
      app.kubernetes.io/instance: gateway
      app.kubernetes.io/name: cacheproxy
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/instance: gateway
    app.kubernetes.io/managed-by: cacheproxy-operator
    app.kubernetes.io/name: cacheproxy
  name: gateway
  namespace: grid
spec:
  ingress:
  - from:
    - ipBlock:
        cidr: ::1/128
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
    - namespaceSelector: {}
    ports:
    - port: 6081
      protocol: TCP
  - from:
    - ipBlock:
        cidr: ::1/128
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
    - namespaceSelector: {}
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
          app.kubernetes.io/instance: gateway
          app.kubernetes.io/name: cacheproxy
    ports:
    - port: 9132
      protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: gateway
      app.kubernetes.io/name: cacheproxy
  policyTypes:
  - Ingress
