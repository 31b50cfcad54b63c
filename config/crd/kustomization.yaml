resources:
  - bases/cacheproxy.dev_cacheproxies.yaml
