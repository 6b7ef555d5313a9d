trusted_proxy: [10.0.0.0/33]
client_ip_header: X Real IP
ipv6_prefix: 129
exempt: [/healthz, {}, example.com]
rules:
  - name: a
    limit: 100
    key: heder:X-Key
    shadow: perhaps
  - name: A
    limit: 5/M
    algorithm: leaky_bucket
    lockout: 60
  - match:
  - name: paths
    limit: 1/s
    match:
      path: [api, "/a?b=1", "/users/:id", "https://example.com/a"]
      method: [PSOT, "GET, POST"]
      host: example.com:8080
      header: {Host: a, X-Empty: }
  - name: limits
    limit: 10/month
    algorithm: sliding_log
    limit: 1/s
  - name: burst
    limit: 10/min
    algorithm: fixed_window
    burst: 5
    zone: Europe/Berlin
  - name: cost
    limit: 10/min
    cost: 11
    zone: Mars/Olympus
    count_status: [401, 4xx]
  - name: leases
    limit: 2 at once
    lockout: 1h
    count_status: 500
  - name: keys
    limit: 1/s
    key: [global, header, "ip:x", "value:user", {header: X-Key}]
    plans: {from: "query:plan", limits: {pro: 1/s, PRO: 2/s}}
    overrides: {a: 1/s}
  - name: secrets
    key: form:user
    limit: 1/s
    overrides:
      SECRET-1: 1/fortnight
      SECRET-1: 1/s
      secret-1: 1/s
      5/min: SECRET-2
      sha256:SECRET-3: 1/s
      SECRET-4:
      SECRET-5: {burst: 1}
    SECRET-6: 1/s
  - name: by address
    limit: 1/s
    overrides: {SECRET-7: 1/s, SECRET-8:1/s}
  - name: api
    api_only: true
    match: {path: /}
    limit: [1/s, 10/min]
  - just text
