apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cacheproxy-operator-leader-election
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cacheproxy-operator-leader-election
subjects:
  - kind: ServiceAccount
    name: cacheproxy-operator
