# yaml-language-server: $schema=https://raw.githubusercontent.com/weir/weir/main/policy/schema.json
#
# Check this file:  weir validate weir.yaml
# Enforce it:       weir serve --config weir.yaml --upstream http://127.0.0.1:3000
# Saved changes take effect within two seconds.

# Behind a load balancer, list it here, or all its clients share one limit.
# trusted_proxies: [10.0.0.0/8]

exempt:
  - {path: /healthz}

# Every rule that matches a request applies.
rules:
  - name: per-address
    limit: 600/min
    burst: 100

  # Clients can make up API keys, so keep the rule by address as well.
  - name: per-key
    match: {path: /api/*}
    key: header:X-API-Key
    limit: 100/min
    shadow: true # only counts and reports; remove this line to enforce

  # Only failed logins count. This needs --upstream, to see the response.
  # - name: login
  #   match: {method: POST, path: /login}
  #   limit: 5/15m
  #   algorithm: sliding_log
  #   count_status: [401, 403]
  #   lockout: 1h
