apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
data:
  colour: red
  escaped: ${{ a }}
  shape: round
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/depends-on: Namespace/shop
    phasegate.dev/if-exists: keep
    phasegate.dev/owner: Namespace/shop
    phasegate.dev/phase: system
    phasegate.dev/prune: never
    phasegate.dev/recreate: allow
  name: annotated
  namespace: shop
---
apiVersion: v1
data:
  served: "true"
  values: file spec
kind: ConfigMap
metadata:
  name: cache
  namespace: shop
---
apiVersion: v1
data:
  a: ${{ vars.size }}
kind: ConfigMap
metadata:
  name: literal
  namespace: default
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app: web
    env: prod
  name: web
  namespace: shop
spec:
  replicas: 3
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - args:
        - patched
        image: registry.example.com/mirror/docker.io/library/nginx:1.29
        name: web
---
apiVersion: v1
data:
  colour: blue
  shape: square
kind: ConfigMap
metadata:
  name: tuned-8fmdkd2d6k
  namespace: default
