# yaml-language-server: $schema=../.schemas/cluster.json
# One file for each cluster, named after it.
layers: [base]
connection:
  context: dev # the context in your kubeconfig
vars:
  greeting: Hello from dev
