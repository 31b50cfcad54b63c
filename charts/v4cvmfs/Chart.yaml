apiVersion: v2
name: v4cvmfs
description: A Varnish cache for a site's CVMFS clients. Needs no operator, CRD or role.
type: application
version: "0.1.0"
appVersion: "0.1.0"
keywords: [cvmfs, varnish, cache, wlcg]
annotations:
  # The service that the templates, which v4cvmfs and v4a share, turn on.
  cacheproxy.dev/service: cvmfs
