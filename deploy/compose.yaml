# Weir with Redis and Prometheus: see docs/install.md.
name: weir

services:
  weir:
    build: ..
    command: [serve, --config, /etc/weir/weir.yaml, --store, "redis://redis:6379"]
    environment:
      WEIR_TOKEN: ${WEIR_TOKEN:?set it to a secret for callers of the decision API}
      WEIR_ADMIN_TOKEN: ${WEIR_ADMIN_TOKEN:?set it to a secret for the dashboard}
    volumes:
      # The directory, because a mounted file goes stale when an editor replaces it.
      - ./compose:/etc/weir:ro
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8090:8090"]
    read_only: true
    cap_drop: [ALL]
    depends_on: [redis]
    stop_grace_period: 30s # longer than --drain-timeout
    restart: unless-stopped

  redis:
    image: redis:7
    # Long quotas and lockouts outlive a restart.
    command: [redis-server, --appendonly, "yes"]
    volumes: ["redis:/data"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

volumes:
  redis:
  prometheus:
