# Traefik asks Weir about each request before passing it to the application.
# Run: weir serve --config weir.yaml
http:
  middlewares:
    weir:
      forwardAuth:
        address: http://127.0.0.1:8080/v1/auth
        trustForwardHeader: false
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
