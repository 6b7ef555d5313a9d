# Traefik asks Weir about each request before passing it to the application.
# Run: weir serve --config weir.yaml
http:
  middlewares:
    weir:
      chain:
        middlewares: [weir-clear, weir-ask]
    # A trusted load balancer may pass these on from the client.
    weir-clear:
      headers:
        customRequestHeaders: {X-Forwarded-Method: "", X-Forwarded-Uri: "", X-Forwarded-Host: ""}
    weir-ask:
      forwardAuth:
        address: http://127.0.0.1:8080/v1/auth
        # The entry point has already dropped those of peers that it does not trust.
        trustForwardHeader: true
        maxResponseBodySize: 65536

  routers:
    app:
      rule: PathPrefix(`/`)
      middlewares: [weir]
      service: app

  services:
    app:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
