# Clusters that the parser accepts, and that between them set every field of the schema.
apiVersion: phasegate.dev/v1
kind: Cluster
name: one
layers: [base]
labels: {env: prod}
connection: {context: one, inCluster: false}
imageMirror: registry.example.com
vars: {a: 1}
prune: {confirm: [Namespace/old]}
decommission: false
---
connection: {secret: {namespace: a, name: b, key: c}}
ignore:
  - paths: [/spec/replicas]
    target: &target {group: "", version: v1, kind: ConfigMap, name: a, namespace: .*, labelSelector: "!a", annotationSelector: "!a"}
health: [{target: *target, healthy: "true", failed: "false"}]
components:
  plain:
    path: a.yaml
    patches:
      - {target: *target, patch: [{op: add, path: /data, value: {}}]}
      - {target: *target, path: patch.yaml}
---
connection: {clusterApi: {namespace: a, name: b, secret: c, key: d}}
components:
  plain: {path: a.yaml, target: cluster, namespace: a, when: "true", vars: {a: 1}, substitute: envsubst, dependsOn: [node], restartOnChange: true}
  node:
    ignition: {config: {variant: fcos, version: 1.5.0}, additional: node.yaml, transpiler: butane, filesDir: layers, name: a, hash: true}
---
components:
  chart:
    helm: {chart: a, repo: "https://example.com", version: 1.0.0, release: a, values: {a: 1}, valuesFiles: [a.yaml], apiVersions: [a/v1]}
---
kubernetes: {version: 1.33.6}
dns: {domain: example.com}
networking: {services: [10.96.0.0/16], pods: 10.244.0.0/16, nodes: [10.0.0.0/24]}
allowChange:
  kubernetes.version: {from: 1.34.3, to: 1.33.6}
  dns.domain: {from: example.org, to: example.com}
  networking.services: {from: 10.97.0.0/16, to: [10.96.0.0/16]}
---
kubernetes:
  apiServer:
    featureGates: {Some: true}
    runtimeConfig: {batch/v1: false}
    admissionPlugins: [{name: ImagePolicyWebhook, disabled: false, config: {imagePolicy: {}}, kubeconfigSecretName: a}]
    auditPolicy: {rules: [{level: Metadata}]}
    auditWebhook: {kubeconfigSecretName: a, version: audit.k8s.io/v1, batchMaxSize: 1}
    authentication: {webhook: {kubeconfigSecretName: a, version: v1, cacheTTL: 1m}}
    authorization: {webhook: {kubeconfigSecretName: a, version: v1, cacheAuthorizedTTL: 1m, cacheUnauthorizedTTL: 1m}}
---
kubernetes:
  apiServer:
    sni: {secretName: a, domainPatterns: [a.example.com]}
    resourcesToStoreInETCDEvents: [{group: coordination.k8s.io, resource: leases}]
    etcdEventsServers: ["https://events:2379"]
    requests: {maxNonMutatingInflight: 800, maxMutatingInflight: 400}
    enableAnonymousAuthentication: true
    eventTTL: 2h
    logging: {verbosity: 0, httpAccessVerbosity: 1}
    defaultNotReadyTolerationSeconds: 1
    defaultUnreachableTolerationSeconds: 1
    directory: /etc/a
---
kubernetes:
  apiServer:
    oidcConfig:
      clientID: a
      issuerURL: https://example.com
      caBundle: null
      usernameClaim: a
      usernamePrefix: a
      groupsClaim: a
      groupsPrefix: a
      requiredClaims: {a: b}
      signingAlgs: [RS256]
