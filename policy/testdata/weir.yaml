rules:
  - name: per-address
    limit: 600/min
