apiVersion: phasegate.dev/v1
kind: Layer
vars: {size: 1, colour: red}
components:
  shop:
    path: manifests/shop
    namespace: shop
    patches:
      - target: {group: apps, version: v1, kind: Deployment, name: w.*, namespace: shop, labelSelector: app=web, annotationSelector: "!a"}
        patch: [{op: add, path: /spec/replicas, value: "${{ vars.size + 1 }}"}]
  dropped: {path: manifests/absent}
