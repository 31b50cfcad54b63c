apiVersion: v2
name: cacheproxy-operator
description: The operator that runs each CacheProxy object as a CVMFS and Frontier cache, and its CRD.
type: application
version: "0.1.0"
appVersion: "0.1.0"
keywords: [cvmfs, frontier, varnish, cache, wlcg, operator]
