apiVersion: 1
providers:
  - name: nnservd
    type: file
    options:
      path: /etc/grafana/dashboards
