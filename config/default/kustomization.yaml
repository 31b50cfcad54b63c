# The operator without Helm: kubectl apply --server-side -k config/default
namespace: cacheproxy-system
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - ../manager
