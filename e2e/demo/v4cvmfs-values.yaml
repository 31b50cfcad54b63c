spec:
  site: DEMO
  cvmfs:
    origins:
      - url: http://origin.demo.svc:8000
