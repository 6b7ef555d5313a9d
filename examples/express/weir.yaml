rules:
  - name: per-user
    api_only: true # the application asks for it by name, and says who the user is
    limit: 3/hour
