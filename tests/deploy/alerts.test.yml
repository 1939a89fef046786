rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  - name: a healthy deployment
    interval: 1m
    input_series:
      - { series: 'up{job="gavel"}', values: 1x20 }
      - { series: 'gavel_service_up{service="store"}', values: 1x20 }
      - { series: 'gavel_slots', values: 2x20 }
      - { series: 'gavel_queue_oldest_wait_seconds', values: 3x20 }
      - { series: 'gavel_queue_length', values: 10x20 }
      - { series: 'gavel_queue_capacity', values: 100x20 }
      - { series: 'gavel_verdicts_total{verdict="runtime_error"}', values: 0+9x20 }
      - { series: 'gavel_verdicts_total{verdict="internal_error"}', values: 4x20 }
      - { series: 'gavel_retries_total{cause="shutdown"}', values: 0+9x20 }
      - { series: 'gavel_http_responses_total{code="201"}', values: 0+99x20 }
      - { series: 'gavel_http_responses_total{code="503"}', values: 0+1x20 }
      - { series: 'gavel_callback_tries_total{result="delivered"}', values: 0+9x20 }
      - { series: 'gavel_callback_tries_total{result="failed"}', values: 0+1x20 }
      - { series: 'gavel_workers{sandbox="cgroup"}', values: 1x20 }
    promql_expr_test:
      - expr: group by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: nothing answers
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: group by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="GavelDown"}', value: 1 }

  - name: everything else goes wrong
    interval: 1m
    input_series:
      - { series: 'up{job="gavel"}', values: 0x20 }
      - { series: 'gavel_service_up{service="queue"}', values: 0x20 }
      - { series: 'gavel_slots', values: 0x20 }
      - { series: 'gavel_queue_oldest_wait_seconds', values: 0+60x20 }
      - { series: 'gavel_queue_length', values: 90x20 }
      - { series: 'gavel_queue_capacity', values: 100x20 }
      - { series: 'gavel_verdicts_total{verdict="internal_error"}', values: 0x15 1x4 }
      - { series: 'gavel_retries_total{cause="fault"}', values: 0+1x20 }
      - { series: 'gavel_http_responses_total{code="201"}', values: 0+9x20 }
      - { series: 'gavel_http_responses_total{code="503"}', values: 0+1x20 }
      - { series: 'gavel_callback_tries_total{result="given_up"}', values: 0+1x20 }
      - { series: 'gavel_workers{sandbox="rootless"}', values: 1x20 }
    promql_expr_test:
      - expr: group by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="GavelProcessDown"}', value: 1 }
          - { labels: '{alertname="GavelServiceDown"}', value: 1 }
          - { labels: '{alertname="GavelNoWorkers"}', value: 1 }
          - { labels: '{alertname="GavelQueueSlow"}', value: 1 }
          - { labels: '{alertname="GavelQueueNearlyFull"}', value: 1 }
          - { labels: '{alertname="GavelInternalErrors"}', value: 1 }
          - { labels: '{alertname="GavelRetries"}', value: 1 }
          - { labels: '{alertname="GavelServerErrors"}', value: 1 }
          - { labels: '{alertname="GavelCallbacksFailing"}', value: 1 }
          - { labels: '{alertname="GavelCallbacksLost"}', value: 1 }
          - { labels: '{alertname="GavelWeakSandbox"}', value: 1 }
