# Each alert is a quantity, then its threshold. Only NnservdSlowRequests needs one of your own.
# `promtool test rules alerts_test.yml` checks them.

groups:
  - name: nnservd-availability
    rules:
      - alert: NnservdDown
        expr: up{job="nnservd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Load alone never causes that."

      - alert: NnservdRestarting
        expr: changes(process_start_time_seconds{job="nnservd"}[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in half an hour."

      - alert: NnservdModelNotReady
        expr: nnservd_model_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.model }} version {{ $labels.version }} is not ready.
            http://{{ $labels.instance }}/ says why.

  - name: nnservd-requests
    rules:
      - alert: NnservdServerErrors
        expr: |
          sum by (instance, model) (rate(nnservd_requests_total{code=~"5.."}[5m]))
            / sum by (instance, model) (rate(nnservd_requests_total[5m]))
            > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of requests to {{ $labels.model }} fail.
            503 is overload, and 504 a missed deadline.

      - alert: NnservdBadRequests
        expr: |
          sum by (instance, model) (rate(nnservd_requests_total{code=~"4.."}[5m]))
            / sum by (instance, model) (rate(nnservd_requests_total[5m]))
            > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of requests to {{ $labels.model }} are refused.
            Its clients may expect other inputs.

      - alert: NnservdSlowRequests
        expr: |
          histogram_quantile(0.99,
            sum by (instance, model, le) (rate(nnservd_request_duration_seconds_bucket[5m])))
            > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The 99th percentile of {{ $labels.model }} is {{ $value | humanizeDuration }}.
            Profile it at http://{{ $labels.instance }}/.

  - name: nnservd-capacity
    rules:
      - alert: NnservdQueueFilling
        expr: |
          avg_over_time(nnservd_queue_depth[5m])
            / on (job, instance) group_left () nnservd_queue_limit
            > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The queue of {{ $labels.model }} is {{ $value | humanizePercentage }} full.
            Add threads or replicas.

      - alert: NnservdMemoryFilling
        expr: nnservd_memory_used_bytes / nnservd_memory_budget_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of max-memory-bytes."

      - alert: NnservdConnectionsFilling
        expr: nnservd_connections / nnservd_connection_limit > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of max-connections."

  - name: nnservd-reloads
    rules:
      - alert: NnservdModelStale
        expr: nnservd_model_stale == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.model }} version {{ $labels.version }} failed to reload, and still serves
            its old files. It would not survive a restart.

      - alert: NnservdCertificateExpiring
        expr: nnservd_certificate_expiry_timestamp_seconds - time() < 1209600
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} has under 14 days left. Renew it and reload."
