# promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: a healthy pool, an idle one and a short outage raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="assay"}', values: 1+0x10 0 1+0x30}
      - {series: 'up{job="other"}', values: 0+0x40}
      - {series: 'assay_pool_has_work{pool="main"}', values: 1+0x10 0 1+0x30}
      - {series: 'assay_daemon_up{pool="main"}', values: 1+0x10 0+0x3 1+0x30}
      - {series: assay_redis_lag_seconds, values: 1+0x10 70 1+0x30}
      - {series: assay_journal_gaps_total, values: 0+0x40}
      - {series: assay_engine_up, values: 1+0x40}
      - {series: 'assay_shares_total{pool="main",verdict="accepted"}', values: 0+900x40}
      - {series: 'assay_shares_total{pool="main",verdict="stale"}', values: 0+30x40}
      - {series: 'assay_shares_total{pool="main",verdict="busy"}', values: 0+1x40}
      - {series: 'assay_shares_total{pool="main",verdict="bad_hash"}', values: 0+69x40}
      - {series: 'assay_shares_total{pool="idle",verdict="busy"}', values: 0+0x40}
      - {series: 'assay_share_latency_seconds_bucket{le="2.048"}', values: 0+995x40}
      - {series: 'assay_share_latency_seconds_bucket{le="8.192"}', values: 0+1000x40}
      - {series: 'assay_share_latency_seconds_bucket{le="+Inf"}', values: 0+1000x40}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[40m])
        eval_time: 40m
        exp_samples: []
      - expr: count by (alertname) (count_over_time(ALERTS{alertstate="pending"}[40m]))
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="AssayDown"}', value: 1}
          - {labels: '{alertname="AssayPoolHasNoWork"}', value: 1}
          - {labels: '{alertname="AssayDaemonDown"}', value: 1}
          - {labels: '{alertname="AssayRedisBehind"}', value: 1}

  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="assay"}', values: 0+0x40}
      - {series: 'assay_pool_has_work{pool="dry"}', values: 0+0x40}
      - {series: 'assay_daemon_up{pool="dry"}', values: 0+0x40}
      - {series: assay_redis_lag_seconds, values: 0+60x40}
      - {series: assay_journal_gaps_total, values: 1+0x40}
      - {series: assay_engine_up, values: 1+0x10 0+0x30}
      - {series: 'assay_shares_total{pool="full",verdict="accepted"}', values: 0+60x40}
      - {series: 'assay_shares_total{pool="full",verdict="busy"}', values: 0+40x40}
      - {series: 'assay_shares_total{pool="late",verdict="accepted"}', values: 0+60x40}
      - {series: 'assay_shares_total{pool="late",verdict="stale"}', values: 0+40x40}
      - {series: 'assay_shares_total{pool="forked",verdict="accepted"}', values: 0+60x40}
      - {series: 'assay_shares_total{pool="forked",verdict="bad_hash"}', values: 0+40x40}
      - {series: 'assay_share_latency_seconds_bucket{pool="full",le="4.096"}', values: 0+90x40}
      - {series: 'assay_share_latency_seconds_bucket{pool="full",le="+Inf"}', values: 0+100x40}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="AssayDown"}', value: 1}
          - {labels: '{alertname="AssayPoolHasNoWork",pool="dry"}', value: 1}
          - {labels: '{alertname="AssayDaemonDown",pool="dry"}', value: 1}
          - {labels: '{alertname="AssayRedisBehind"}', value: 1}
          - {labels: '{alertname="AssayJournalGap"}', value: 1}
          - {labels: '{alertname="AssayDeviceFailed"}', value: 1}
          - {labels: '{alertname="AssaySharesBusy",pool="full"}', value: 1}
          - {labels: '{alertname="AssaySharesStale",pool="late"}', value: 1}
          - {labels: '{alertname="AssaySharesInvalid",pool="forked"}', value: 1}
          - {labels: '{alertname="AssayRepliesSlow",pool="full"}', value: 1}
