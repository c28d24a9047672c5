# critical: miners lose work or pay now. warning: they will if nothing is done.
groups:
  - name: assay
    rules:
      - alert: AssayDown
        expr: up{job="assay"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: AssayPoolHasNoWork
        expr: assay_pool_has_work == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Pool {{ $labels.pool }} has no work for miners; the dashboard says why."

      - alert: AssayDaemonDown
        expr: assay_daemon_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool }} cannot use {{ $labels.name }}."

      - alert: AssayRedisBehind
        expr: assay_redis_lag_seconds > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Redis is over a minute behind. Shares wait in the journal; watch its disk."

      - alert: AssayJournalGap
        # Not increase(): a gap is mostly found at start, before the first scrape.
        expr: assay_journal_gaps_total > 0
        labels: {severity: critical}
        annotations:
          summary: "Some shares will never reach Redis; the log says which."

      - alert: AssayDeviceFailed
        expr: assay_engine_up == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} failed, and is out until a restart."

      - alert: AssaySharesBusy
        expr: >
          sum without (verdict) (rate(assay_shares_total{verdict="busy"}[5m]))
          / sum without (verdict) (rate(assay_shares_total[5m])) > 0.01
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Pool {{ $labels.pool }} answers busy: hashing is overloaded or the disk fails."

      - alert: AssaySharesStale
        expr: >
          sum without (verdict) (rate(assay_shares_total{verdict="stale"}[15m]))
          / sum without (verdict) (rate(assay_shares_total[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of pool {{ $labels.pool }}'s shares are stale."

      - alert: AssaySharesInvalid
        expr: >
          sum without (verdict) (rate(assay_shares_total{verdict!~"accepted|stale|busy"}[5m]))
          / sum without (verdict) (rate(assay_shares_total[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 25% of pool {{ $labels.pool }}'s shares are invalid. Did the coin fork?"

      - alert: AssayRepliesSlow
        expr: histogram_quantile(0.99, rate(assay_share_latency_seconds_bucket[5m])) > 4
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of pool {{ $labels.pool }}'s shares wait 4 s for a verdict."
