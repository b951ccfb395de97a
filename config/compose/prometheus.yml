# compose.yaml mounts this, with alerts.yml beside it.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: nnservd
    static_configs:
      - targets: ["nnservd:8000"]
