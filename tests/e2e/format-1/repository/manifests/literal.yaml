{apiVersion: v1, kind: ConfigMap, metadata: {name: literal}, data: {a: "${{ vars.size }}"}}
