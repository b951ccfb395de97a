# `docker compose up` gives nnservd on localhost:8000, Prometheus with our alerts on localhost:9090,
# and Grafana with our dashboard on localhost:3000. MODELS_DIR=/path serves your models.

services:
  nnservd:
    build: .
    image: nnservd
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["${MODELS_DIR:-./examples}:/models:ro"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Accepted requests get timeout-seconds to be answered, and as long again to be read.
    stop_grace_period: 130s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./config/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./config/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Anyone who reaches the port may look, and nobody may change anything.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/nnservd.json
    volumes:
      - ./config/compose/datasources.yml:/etc/grafana/provisioning/datasources/nnservd.yml:ro
      - ./config/compose/dashboards.yml:/etc/grafana/provisioning/dashboards/nnservd.yml:ro
      - ./config/grafana.json:/etc/grafana/dashboards/nnservd.json:ro
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  prometheus:
