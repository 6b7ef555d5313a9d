# The rules of deploy/compose.yaml. Changes take effect without a restart.
rules:
  - name: default
    limit: 100/min
