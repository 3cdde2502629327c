apiVersion: phasegate.dev/v1
kind: Fleet
waves:
  - name: first
    soak: 1m
    maxConcurrent: 1
    selector: {matchLabels: {env: prod}, matchExpressions: [{key: env, operator: In, values: [prod]}]}
  - {name: rest, selector: {}}
