# Instance "bad" is past each threshold, and "good" is just short of it.

rule_files: [alerts.yml]

tests:
  - name: availability
    interval: 1m
    input_series:
      - {series: 'up{job="nnservd",instance="bad"}', values: 1 0x20}
      - {series: 'up{job="nnservd",instance="good"}', values: 1 1 0 0 1x20}
      - {series: 'up{job="other",instance="bad"}', values: 0x20}
      - {series: 'process_start_time_seconds{job="nnservd",instance="bad"}', values: 1 2 3 4x20}
      - {series: 'process_start_time_seconds{job="nnservd",instance="good"}', values: 1 2 3x20}
      - {series: 'nnservd_model_ready{instance="bad",model="m",version="2"}', values: 0x20}
      - {series: 'nnservd_model_ready{instance="good",model="m",version="2"}', values: 0x3 1x20}
    alert_rule_test:
      - {alertname: NnservdDown, eval_time: 2m}
      - alertname: NnservdDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: nnservd, instance: bad}
            exp_annotations: {summary: bad does not answer. Load alone never causes that.}
      - alertname: NnservdRestarting
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: nnservd, instance: bad}
            exp_annotations: {summary: bad restarted 3 times in half an hour.}
      - {alertname: NnservdModelNotReady, eval_time: 3m}
      - alertname: NnservdModelNotReady
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, model: m, version: "2"}
            exp_annotations: {summary: "m version 2 is not ready. http://bad/ says why."}

  - name: errors
    interval: 1m
    input_series:
      - {series: 'nnservd_requests_total{instance="bad",model="m",code="200"}', values: 0+730x20}
      - {series: 'nnservd_requests_total{instance="bad",model="m",code="400"}', values: 0+250x20}
      - {series: 'nnservd_requests_total{instance="bad",model="m",code="503"}', values: 0+10x20}
      - {series: 'nnservd_requests_total{instance="bad",model="m",code="504"}', values: 0+10x20}
      - {series: 'nnservd_requests_total{instance="good",model="m",code="200"}', values: 0+801x20}
      - {series: 'nnservd_requests_total{instance="good",model="m",code="400"}', values: 0+190x20}
      - {series: 'nnservd_requests_total{instance="good",model="m",code="503"}', values: 0+9x20}
      - {series: 'nnservd_requests_total{instance="bad",model="idle",code="503"}', values: 7x20}
    alert_rule_test:
      - {alertname: NnservdServerErrors, eval_time: 4m}
      - alertname: NnservdServerErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, model: m}
            exp_annotations:
              summary: 2% of requests to m fail. 503 is overload, and 504 a missed deadline.
      - {alertname: NnservdBadRequests, eval_time: 10m}
      - alertname: NnservdBadRequests
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, model: m}
            exp_annotations:
              summary: 25% of requests to m are refused. Its clients may expect other inputs.

  - name: latency
    interval: 1m
    input_series:
      - series: nnservd_request_duration_seconds_bucket{instance="bad",model="m",le="1"}
        values: 0+980x20
      - series: nnservd_request_duration_seconds_bucket{instance="bad",model="m",le="2.5"}
        values: 0+1000x20
      - series: nnservd_request_duration_seconds_bucket{instance="bad",model="m",le="+Inf"}
        values: 0+1000x20
      - series: nnservd_request_duration_seconds_bucket{instance="good",model="m",le="1"}
        values: 0+995x20
      - series: nnservd_request_duration_seconds_bucket{instance="good",model="m",le="2.5"}
        values: 0+1000x20
      - series: nnservd_request_duration_seconds_bucket{instance="good",model="m",le="+Inf"}
        values: 0+1000x20
    alert_rule_test:
      - {alertname: NnservdSlowRequests, eval_time: 9m}
      - alertname: NnservdSlowRequests
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, model: m}
            exp_annotations:
              summary: The 99th percentile of m is 1.75s. Profile it at http://bad/.

  - name: capacity
    interval: 1m
    input_series:
      - {series: 'nnservd_queue_depth{instance="bad",model="m"}', values: 96x20}
      - {series: 'nnservd_queue_depth{instance="good",model="m"}', values: 60x20}
      - {series: 'nnservd_queue_limit{instance="bad"}', values: 128x20}
      - {series: 'nnservd_queue_limit{instance="good"}', values: 128x20}
      - {series: 'nnservd_memory_used_bytes{instance="bad"}', values: 95x20}
      - {series: 'nnservd_memory_used_bytes{instance="good"}', values: 89x20}
      - {series: 'nnservd_memory_budget_bytes{instance="bad"}', values: 100x20}
      - {series: 'nnservd_memory_budget_bytes{instance="good"}', values: 100x20}
      - {series: 'nnservd_connections{instance="bad"}', values: 92x20}
      - {series: 'nnservd_connections{instance="good"}', values: 89x20}
      - {series: 'nnservd_connection_limit{instance="bad"}', values: 100x20}
      - {series: 'nnservd_connection_limit{instance="good"}', values: 100x20}
    alert_rule_test:
      - alertname: NnservdQueueFilling
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, model: m}
            exp_annotations: {summary: The queue of m is 75% full. Add threads or replicas.}
      - alertname: NnservdMemoryFilling
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: bad uses 95% of max-memory-bytes.}
      - alertname: NnservdConnectionsFilling
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: bad uses 92% of max-connections.}

  - name: reloads
    interval: 1m
    input_series:
      - {series: 'nnservd_model_stale{instance="bad",model="m",version="1"}', values: 1x20}
      - {series: 'nnservd_model_stale{instance="good",model="m",version="1"}', values: 1x3 0x20}
      - {series: 'nnservd_certificate_expiry_timestamp_seconds{instance="bad"}', values: 1209000x20}
      - {series: 'nnservd_certificate_expiry_timestamp_seconds{instance="good"}', values: 1210000x20}
    alert_rule_test:
      - {alertname: NnservdModelStale, eval_time: 3m}
      - alertname: NnservdModelStale
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, model: m, version: "1"}
            exp_annotations:
              summary: >-
                m version 1 failed to reload, and still serves its old files. It would not survive
                a restart.
      - alertname: NnservdCertificateExpiring
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The certificate of bad has under 14 days left. Renew it and reload.
