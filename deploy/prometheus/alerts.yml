# Alerts for Weir. List this file under rule_files in prometheus.yml.
groups:
  - name: weir
    rules:
      - alert: WeirStoreDown
        expr: weir_store_degraded == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis"
          description: Limits are not shared between instances until Redis is back.

      - alert: WeirStoreErrors
        expr: rate(weir_store_errors_total[5m]) > 0 unless weir_store_degraded == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Calls from {{ $labels.instance }} to Redis keep failing"
          description: Redis answers, but not always. The log has the cause.

      - alert: WeirStoreSlow
        expr: histogram_quantile(0.99, rate(weir_store_duration_seconds_bucket[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Redis is slow for {{ $labels.instance }}"
          description: More than one round trip in a hundred takes over 50 ms, and requests wait for it.

      - alert: WeirMemoryFull
        expr: rate(weir_evictions_total[5m]) > 0 or rate(weir_overflows_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has more keys than fit in its memory"
          description: Lightly used keys are being forgotten, or new ones share a limit. Raise the cap, or look for a client that makes keys up.

      - alert: WeirReloadFailed
        expr: weir_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not reload its {{ $labels.source }} rules"
          description: The older rules are still in force, and a restart would fail. Run weir validate on the file.

      # The floor of one denial a second keeps a quiet rule from firing.
      - alert: WeirDenyingMuch
        expr: |
          sum by (job, rule) (rate(weir_decisions_total{result="denied"}[5m]))
            / sum by (job, rule) (rate(weir_decisions_total[5m])) > 0.25
          and sum by (job, rule) (rate(weir_decisions_total{result="denied"}[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Rule {{ $labels.rule }} denies {{ $value | humanizePercentage }} of its requests"
          description: Either a flood is being held off or the limit is too strict. The dashboard shows which keys are denied.
