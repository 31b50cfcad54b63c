# Cases for `promtool test rules`. The rules are those of the cache "site" in the namespace "grid".
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: down only when no replica of this cache is ready, or all have vanished
    interval: 1m
    input_series:
      - {series: 'cacheproxy_ready{namespace="grid",cacheproxy="site",pod="a"}', values: 1x9 0x19 1x9 stale}
      - {series: 'cacheproxy_ready{namespace="grid",cacheproxy="site",pod="b"}', values: 1x19 stale}
      - {series: 'cacheproxy_ready{namespace="grid",cacheproxy="other",pod="c"}', values: 1x60}
      - {series: 'cacheproxy_ready{namespace="other",cacheproxy="site",pod="d"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 19m, alertname: CacheProxyDown}
      - {eval_time: 21m, alertname: CacheProxyDown}
      - eval_time: 23m
        alertname: CacheProxyDown
        exp_alerts: &down
          - exp_labels: {severity: critical, namespace: grid, cacheproxy: site}
            exp_annotations:
              summary: The cache serves no clients.
              description: No replica is ready, or none can be scraped. Clients are on their backup proxies, or failing.
      - {eval_time: 35m, alertname: CacheProxyDown}
      - {eval_time: 45m, alertname: CacheProxyDown, exp_alerts: *down}

  - name: all origins down when the last of ATLAS's goes, however healthy those of CMS are
    interval: 1m
    input_series:
      - {series: 'cacheproxy_healthy_origins{namespace="grid",cacheproxy="site",pod="a",service="frontier",pattern="atlr"}', values: 1x9 0x20}
      - {series: 'cacheproxy_healthy_origins{namespace="grid",cacheproxy="site",pod="a",service="frontier",pattern="frontier*"}', values: 5x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: CacheProxyAllOriginsDown}
      - eval_time: 16m
        alertname: CacheProxyAllOriginsDown
        exp_alerts:
          - exp_labels: {severity: critical, namespace: grid, cacheproxy: site, pod: a, service: frontier, pattern: atlr}
            exp_annotations:
              summary: A replica can reach no origin for some repositories or servlets.
              description: Every frontier origin for atlr fails from a, which can serve only what it has stored.

  - name: one bad hash names its origin for half an hour
    interval: 1m
    input_series:
      - {series: 'cacheproxy_origin_bad_hashes_total{namespace="grid",cacheproxy="site",pod="a",origin="s1:80"}', values: 0x9 1x50}
      - {series: 'cacheproxy_origin_bad_hashes_total{namespace="grid",cacheproxy="site",pod="a",origin="s2:80"}', values: 7x60}
    alert_rule_test:
      - {eval_time: 9m, alertname: CacheProxyOriginServingBadData}
      - eval_time: 12m
        alertname: CacheProxyOriginServingBadData
        exp_alerts:
          - exp_labels: {severity: warning, namespace: grid, cacheproxy: site, origin: "s1:80"}
            exp_annotations:
              summary: An origin sends corrupt data.
              description: In the last 30 minutes s1:80 sent answers that do not match their hashes. None was stored.
      - {eval_time: 45m, alertname: CacheProxyOriginServingBadData}

  - name: a hit rate that falls from 90% to 10% has collapsed, one that was always 20% has not
    interval: 1m
    input_series:
      - {series: 'cacheproxy_requests_total{namespace="grid",cacheproxy="site",pod="a",service="cvmfs"}', values: 0+1000x300}
      - {series: 'cacheproxy_hits_total{namespace="grid",cacheproxy="site",pod="a",service="cvmfs"}', values: 0+900x240 216100+100x59}
      - {series: 'cacheproxy_requests_total{namespace="grid",cacheproxy="site",pod="a",service="frontier"}', values: 0+1000x300}
      - {series: 'cacheproxy_hits_total{namespace="grid",cacheproxy="site",pod="a",service="frontier"}', values: 0+200x300}
    alert_rule_test:
      - {eval_time: 260m, alertname: CacheProxyHitRateCollapsed}
      - eval_time: 290m
        alertname: CacheProxyHitRateCollapsed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: grid, cacheproxy: site, service: cvmfs}
            exp_annotations:
              summary: The hit rate is under half of what is usual.
              description: Only 10% of cvmfs requests are hits, under half of the last day's rate.

  - name: the hit rate of a cache that has gone nearly idle means nothing
    interval: 1m
    input_series:
      - {series: 'cacheproxy_requests_total{namespace="grid",cacheproxy="site",pod="a",service="cvmfs"}', values: 0+1000x240 240005+5x59}
      - {series: 'cacheproxy_hits_total{namespace="grid",cacheproxy="site",pod="a",service="cvmfs"}', values: 0+900x240 216000x59}
    alert_rule_test:
      - {eval_time: 299m, alertname: CacheProxyHitRateCollapsed}

  - name: a store that turns over in ten minutes evicts young objects, a slow or idle one does not
    interval: 1m
    input_series:
      - {series: 'cacheproxy_objects{namespace="grid",cacheproxy="site",pod="fast"}', values: 6000x60}
      - {series: 'cacheproxy_evictions_total{namespace="grid",cacheproxy="site",pod="fast"}', values: 0+600x60}
      - {series: 'cacheproxy_objects{namespace="grid",cacheproxy="site",pod="slow"}', values: 6000x60}
      - {series: 'cacheproxy_evictions_total{namespace="grid",cacheproxy="site",pod="slow"}', values: 0+6x60}
      - {series: 'cacheproxy_objects{namespace="grid",cacheproxy="site",pod="empty"}', values: 0x60}
      - {series: 'cacheproxy_evictions_total{namespace="grid",cacheproxy="site",pod="empty"}', values: 0x60}
    alert_rule_test:
      - {eval_time: 20m, alertname: CacheProxyEvictingYoungObjects}
      - eval_time: 50m
        alertname: CacheProxyEvictingYoungObjects
        exp_alerts:
          - exp_labels: {severity: warning, namespace: grid, cacheproxy: site, pod: fast}
            exp_annotations:
              summary: The cache is too small for its working set.
              description: fast evicts objects after about 10m 0s.

  - name: overloaded when requests are turned away for long, not in one burst or by the ACL
    interval: 1m
    input_series:
      - {series: 'cacheproxy_refusals_total{namespace="grid",cacheproxy="site",pod="a",reason="overload"}', values: 0+120x30}
      - {series: 'cacheproxy_refusals_total{namespace="grid",cacheproxy="site",pod="burst",reason="overload"}', values: 0x9 5000x20}
      - {series: 'cacheproxy_refusals_total{namespace="grid",cacheproxy="site",pod="b",reason="client"}', values: 0+120x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: CacheProxyOverloaded}
      - eval_time: 14m
        alertname: CacheProxyOverloaded
        exp_alerts: &overloaded
          - exp_labels: {severity: warning, namespace: grid, cacheproxy: site, pod: a}
            exp_annotations:
              summary: A replica turns requests away.
              description: a closes 2 requests a second, because too many wait on origins.
      - {eval_time: 15m, alertname: CacheProxyOverloaded, exp_alerts: *overloaded}

  - name: a rejected configuration, until it is mended
    interval: 1m
    input_series:
      - {series: 'cacheproxy_config_rejected{namespace="grid",cacheproxy="site",pod="a"}', values: 0x4 1x9 0x10}
    alert_rule_test:
      - {eval_time: 7m, alertname: CacheProxyConfigurationRejected}
      - eval_time: 12m
        alertname: CacheProxyConfigurationRejected
        exp_alerts:
          - exp_labels: {severity: warning, namespace: grid, cacheproxy: site, pod: a}
            exp_annotations:
              summary: A replica refused the newest configuration.
              description: a runs an earlier configuration. Its log and its /status say why.
      - {eval_time: 16m, alertname: CacheProxyConfigurationRejected}

  - name: a disk that has new errors or stays off, but not one that is locked during a rollout
    interval: 1m
    input_series:
      - {series: 'cacheproxy_disk_errors_total{namespace="grid",cacheproxy="site",pod="a"}', values: 0x9 3x50}
      - {series: 'cacheproxy_disk_up{namespace="grid",cacheproxy="site",pod="a"}', values: 1x49 0x10}
      - {series: 'cacheproxy_disk_up{namespace="grid",cacheproxy="site",pod="new"}', values: 0x3 1x56}
    alert_rule_test:
      - {eval_time: 6m, alertname: CacheProxyDiskErrors}
      - eval_time: 16m
        alertname: CacheProxyDiskErrors
        exp_alerts: &disk
          - exp_labels: {severity: warning, namespace: grid, cacheproxy: site, pod: a}
            exp_annotations:
              summary: A replica's disk tier fails, or is off.
              description: a has had disk errors, or cannot use its volume. It serves from RAM and the origins instead.
      - {eval_time: 45m, alertname: CacheProxyDiskErrors}
      - {eval_time: 56m, alertname: CacheProxyDiskErrors, exp_alerts: *disk}

  - name: a certificate that is broken or has two days left, but not one with a month
    interval: 1m
    input_series:
      - {series: 'cacheproxy_certificate_valid{namespace="grid",cacheproxy="site",pod="a",secret="web"}', values: 1x9 0x9 1x20}
      - {series: 'cacheproxy_certificate_expiry_time_seconds{namespace="grid",cacheproxy="site",pod="a",secret="web"}', values: 2592000x29 172800x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: CacheProxyBadCertificate}
      - eval_time: 16m
        alertname: CacheProxyBadCertificate
        exp_alerts: &certificate
          - exp_labels: {severity: warning, namespace: grid, cacheproxy: site, secret: web}
            exp_annotations:
              summary: A TLS certificate cannot be used, or is about to expire.
              description: The Secret web holds no usable certificate, or the one in use has under three days left.
      - {eval_time: 28m, alertname: CacheProxyBadCertificate}
      - {eval_time: 36m, alertname: CacheProxyBadCertificate, exp_alerts: *certificate}
