apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web, env: "${{ cluster.labels.env }}"}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "nginx:1.29"}]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: annotated
  annotations:
    phasegate.dev/phase: system
    phasegate.dev/depends-on: Namespace/shop
    phasegate.dev/prune: never
    phasegate.dev/recreate: allow
    phasegate.dev/if-exists: keep
    phasegate.dev/owner: Namespace/shop
data: {colour: "${{ vars.colour }}", shape: "${{ vars.?shape.orValue('round') }}", escaped: "$${{ a }}"}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
