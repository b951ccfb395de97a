# Values for the Helm chart of prometheus-adapter, which hands the autoscaler its metric. Prometheus
# must scrape each pod, and label it with `namespace` and `pod`.
rules:
  custom:
    - seriesQuery: 'nnservd_queue_depth{namespace!="",pod!=""}'
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      metricsQuery: sum by (<<.GroupBy>>) (avg_over_time(<<.Series>>{<<.LabelMatchers>>}[1m]))
