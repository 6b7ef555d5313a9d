# promtool test rules alerts_test.yml
# Each case lists every alert that fires, so an extra one fails it too.
rule_files: [alerts.yml]
tests:
  - name: an outage fires once it lasts, and only as an outage
    interval: 1m
    input_series:
      - {series: 'weir_store_degraded{instance="long"}', values: 0 0 1x20}
      - {series: 'weir_store_errors_total{instance="long"}', values: 0 0 5+5x20}
      - {series: 'weir_store_degraded{instance="blip"}', values: 0 0 1 0x20}
      - {series: 'weir_store_errors_total{instance="blip"}', values: 0 0 5x20}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, instance, rule) (ALERTS{alertstate="firing"})', eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="WeirStoreDown", instance="long"}', value: 1}]

  - name: errors that go on while Redis is up
    interval: 1m
    input_series:
      - {series: 'weir_store_degraded{instance="a"}', values: 0x20}
      - {series: 'weir_store_errors_total{instance="a"}', values: 0+1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="WeirStoreErrors", instance="a"}', value: 1}]

  - name: slow round trips
    interval: 1m
    input_series:
      - {series: 'weir_store_duration_seconds_bucket{instance="slow", le="0.05"}', values: 0+950x20}
      - {series: 'weir_store_duration_seconds_bucket{instance="slow", le="0.1"}', values: 0+1000x20}
      - {series: 'weir_store_duration_seconds_bucket{instance="slow", le="+Inf"}', values: 0+1000x20}
      - {series: 'weir_store_duration_seconds_bucket{instance="fast", le="0.05"}', values: 0+995x20}
      - {series: 'weir_store_duration_seconds_bucket{instance="fast", le="0.1"}', values: 0+1000x20}
      - {series: 'weir_store_duration_seconds_bucket{instance="fast", le="+Inf"}', values: 0+1000x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="WeirStoreSlow", instance="slow"}', value: 1}]

  - name: memory at its cap
    interval: 1m
    input_series:
      - {series: 'weir_evictions_total{instance="evicts"}', values: 0+100x20}
      - {series: 'weir_evictions_total{instance="overflows"}', values: 0x20}
      - {series: 'weir_overflows_total{instance="overflows"}', values: 0+100x20}
      - {series: 'weir_evictions_total{instance="once"}', values: 0 100x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="WeirMemoryFull", instance="evicts"}', value: 1}
          - {labels: '{alertname="WeirMemoryFull", instance="overflows"}', value: 1}

  - name: a bad file that is not put right
    interval: 1m
    input_series:
      - {series: 'weir_last_reload_successful{instance="left", source="policy"}', values: 1 0x20}
      - {series: 'weir_last_reload_successful{instance="fixed", source="policy"}', values: 1 0 0 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="WeirReloadFailed", instance="left"}', value: 1}]

  - name: a busy rule that denies half, but not a quiet, mild or shadow one
    interval: 1m
    input_series:
      - {series: 'weir_decisions_total{instance="a", rule="busy", result="allowed"}', values: 0+600x20}
      - {series: 'weir_decisions_total{instance="b", rule="busy", result="denied"}', values: 0+600x20}
      - {series: 'weir_decisions_total{rule="quiet", result="denied"}', values: 0+10x20}
      - {series: 'weir_decisions_total{rule="mild", result="allowed"}', values: 0+6000x20}
      - {series: 'weir_decisions_total{rule="mild", result="denied"}', values: 0+600x20}
      - {series: 'weir_decisions_total{rule="trial", result="shadow_denied"}', values: 0+600x20}
    alert_rule_test:
      - alertname: WeirDenyingMuch
        eval_time: 20m
        exp_alerts:
          - exp_labels: {rule: busy, severity: warning}
            exp_annotations:
              summary: Rule busy denies 50% of its requests
              description: Either a flood is being held off or the limit is too strict. The dashboard shows which keys are denied.
