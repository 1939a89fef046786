# Prometheus rules. They expect Gavel's targets in a job named gavel.
# Every server reports the same queue, hence `max`. docs/operations.md says what to do about each.
groups:
  - name: gavel
    rules:
      - alert: GavelDown
        expr: absent(gavel_service_up)
        for: 2m
        labels: { severity: critical }
        annotations: { summary: No Gavel server answers. }

      - alert: GavelProcessDown
        expr: up{job="gavel"} == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} does not answer." }

      - alert: GavelServiceDown
        expr: min by (service) (gavel_service_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "A server cannot use its {{ $labels.service }}." }

      - alert: GavelNoWorkers
        expr: max(gavel_slots) == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: No worker is alive. }

      - alert: GavelQueueSlow
        expr: max(gavel_queue_oldest_wait_seconds) > 60
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "A submission has waited {{ $value | humanizeDuration }}." }

      - alert: GavelQueueNearlyFull
        expr: max(gavel_queue_length / gavel_queue_capacity) > 0.8
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "The queue is {{ $value | humanizePercentage }} full." }

      - alert: GavelInternalErrors
        expr: sum by (language) (increase(gavel_verdicts_total{verdict="internal_error"}[10m])) > 0
        labels: { severity: warning }
        annotations: { summary: "Gavel failed to judge {{ $labels.language }} submissions." }

      - alert: GavelRetries
        expr: sum by (cause) (increase(gavel_retries_total{cause!="shutdown"}[15m])) > 10
        labels: { severity: warning }
        annotations: { summary: "Submissions are being run again: {{ $labels.cause }}." }

      - alert: GavelServerErrors
        expr: |
          sum(rate(gavel_http_responses_total{code=~"5.."}[5m]))
            / sum(rate(gavel_http_responses_total[5m])) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $value | humanizePercentage }} of replies are server errors." }

      - alert: GavelCallbacksFailing
        expr: |
          sum(rate(gavel_callback_tries_total{result!="delivered"}[15m]))
            / sum(rate(gavel_callback_tries_total[15m])) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "{{ $value | humanizePercentage }} of callback tries fail." }

      - alert: GavelCallbacksLost
        expr: sum(increase(gavel_callback_tries_total{result="given_up"}[1h])) > 0
        labels: { severity: warning }
        annotations: { summary: Callbacks were given up. }

      - alert: GavelWeakSandbox
        expr: max by (sandbox) (gavel_workers{sandbox!="cgroup"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Workers run at the {{ $labels.sandbox }} level." }
