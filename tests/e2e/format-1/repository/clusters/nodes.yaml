connection: {clusterApi: {namespace: fleet, name: nodes, secret: access, key: config}}
components:
  worker:
    target: management
    namespace: fleet
    ignition:
      config: node/worker.yaml
      additional: {variant: fcos, version: 1.5.0, passwd: {users: [{name: core}]}}
      transpiler: butane
      filesDir: node
      name: worker
      hash: true
