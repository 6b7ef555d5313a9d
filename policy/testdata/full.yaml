# Every field, at least once.
trusted_proxies: [10.0.0.0/8]
client_ip_header: X-Forwarded-For
ipv6_prefix: 56
max_body_bytes: 4096
exempt: [198.51.100.0/24, {path: /healthz}]
rules:
  - name: everyone
    key: global
    limit: 5000/s
  - name: per-address
    except: {path: /static/*}
    limit: 600/min
    burst: 100
    overrides:
      203.0.113.0/24: {limit: 6000/min, burst: 500}
  - name: per-key
    match: {path: /api/*, host: [api.example.com, "*.api.example.com"], header: {X-Version: [1, 2]}}
    key: header:X-API-Key
    limit: 100/min
    plans: {from: "header:X-Plan", limits: {pro: 1000/min}}
    overrides: {key-1001: 5000/min, key-1002: unlimited}
  - name: exports
    match: [{path: /api/export}, {path: /api/dump}]
    key: [value:user, path]
    limit: 1000/month
    zone: Europe/Berlin
    cost: 10
    shadow: true
  - name: login
    match: {method: POST, path: /login}
    key: form:user
    reveal: true
    limit: 5/15m
    algorithm: sliding_log
    count_status: [401, 403]
    lockout: 1h
  - name: uploads
    match: {method: [PUT, POST], path: /api/upload}
    algorithm: concurrency
    limit: 2
  - name: model-tokens
    api_only: true
    limit: 2000000/day
