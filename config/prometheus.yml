# A whole configuration: `prometheus --config.file=config/prometheus.yml`. To add nnservd to a
# Prometheus that you have, copy the job and alerts.yml. The alerts and the dashboard expect the
# job's name.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: nnservd
    # With keys, a file that holds one of the role `inspect`:
    #authorization: {credentials_file: inspect.key}
    # With TLS; the file is needed only where no public authority signed the certificate:
    #scheme: https
    #tls_config: {ca_file: server.crt}
    static_configs:
      - targets: ["127.0.0.1:8000"]
