connection: {secret: {namespace: fleet, name: access, key: config}}
dns: {domain: example.com}
networking: {services: [10.96.0.0/16], pods: 10.244.0.0/16, nodes: [10.0.0.0/24]}
allowChange:
  kubernetes.version: {from: 1.34.3, to: 1.33.6}
  dns.domain: {from: example.org, to: example.com}
  networking.services: {from: 10.97.0.0/16, to: [10.96.0.0/16]}
kubernetes:
  version: 1.33.6
  apiServer:
    featureGates: {Some: true}
    runtimeConfig: {batch/v1: false}
    admissionPlugins: [{name: ImagePolicyWebhook, disabled: false, config: {imagePolicy: {}}, kubeconfigSecretName: images}]
    auditPolicy: {rules: [{level: Metadata}]}
    auditWebhook: {kubeconfigSecretName: audit, version: audit.k8s.io/v1, batchMaxSize: 1}
    authentication: {webhook: {kubeconfigSecretName: authn, version: v1, cacheTTL: 1m}}
    authorization: {webhook: {kubeconfigSecretName: authz, version: v1, cacheAuthorizedTTL: 2m, cacheUnauthorizedTTL: 3m}}
    sni: {secretName: sni, domainPatterns: [api.example.com]}
    resourcesToStoreInETCDEvents: [{group: coordination.k8s.io, resource: leases}]
    etcdEventsServers: ["https://events:2379"]
    requests: {maxNonMutatingInflight: 800, maxMutatingInflight: 400}
    enableAnonymousAuthentication: true
    eventTTL: 2h
    logging: {verbosity: 0, httpAccessVerbosity: 1}
    defaultNotReadyTolerationSeconds: 10
    defaultUnreachableTolerationSeconds: 20
    directory: /etc/api
    oidcConfig:
      clientID: client
      issuerURL: https://example.com
      caBundle: null
      usernameClaim: email
      usernamePrefix: "user:"
      groupsClaim: groups
      groupsPrefix: "group:"
      requiredClaims: {a: b}
      signingAlgs: [RS256]
components:
  facts: {path: manifests/facts.yaml}
