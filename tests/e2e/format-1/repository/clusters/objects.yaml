apiVersion: phasegate.dev/v1
kind: Cluster
name: shop
layers: [base]
labels: {env: prod}
connection: {context: shop, inCluster: false}
imageMirror: registry.example.com/mirror
vars: {size: 2}
prune: {confirm: [Namespace/old]}
decommission: false
ignore:
  - paths: [/spec/replicas]
    target: &web {group: apps, version: v1, kind: Deployment, name: web, namespace: shop, labelSelector: app=web, annotationSelector: "!a"}
health: [{target: *web, healthy: "self.status.readyReplicas > 0", failed: "false"}]
components:
  dropped: null
  shop:
    target: cluster
    dependsOn: [chart]
    restartOnChange: true
    patches: [{path: manifests/patch.yaml}]
  tuned: {path: manifests/tuned, substitute: envsubst, vars: {colour: blue}}
  literal: {path: manifests/literal.yaml, substitute: false}
  chart:
    namespace: shop
    helm: {chart: chart, release: cache, values: {b: spec}, valuesFiles: [manifests/values.yaml], apiVersions: [example.com/v1]}
  remote:
    when: vars.size > 2
    helm: {chart: cache, repo: "https://charts.example.com", version: 1.0.0}
