apiVersion: example.com/v1
kind: Facts
metadata:
  name: facts
spec:
  domain: example.com
  files:
    admission.yaml: |
      apiVersion: apiserver.config.k8s.io/v1
      kind: AdmissionConfiguration
      plugins:
      - configuration:
          imagePolicy:
            kubeConfigFile: /etc/api/admission-ImagePolicyWebhook.kubeconfig
        name: ImagePolicyWebhook
    audit-policy.yaml: |
      apiVersion: audit.k8s.io/v1
      kind: Policy
      rules:
      - level: Metadata
  flags:
  - --admission-control-config-file=/etc/api/admission.yaml
  - --anonymous-auth=true
  - --audit-policy-file=/etc/api/audit-policy.yaml
  - --audit-webhook-batch-max-size=1
  - --audit-webhook-config-file=/etc/api/audit-webhook.kubeconfig
  - --audit-webhook-version=audit.k8s.io/v1
  - --authentication-token-webhook-cache-ttl=1m
  - --authentication-token-webhook-config-file=/etc/api/authentication-webhook.kubeconfig
  - --authentication-token-webhook-version=v1
  - --authorization-mode=Node,RBAC,Webhook
  - --authorization-webhook-cache-authorized-ttl=2m
  - --authorization-webhook-cache-unauthorized-ttl=3m
  - --authorization-webhook-config-file=/etc/api/authorization-webhook.kubeconfig
  - --authorization-webhook-version=v1
  - --default-not-ready-toleration-seconds=10
  - --default-unreachable-toleration-seconds=20
  - --enable-admission-plugins=ImagePolicyWebhook
  - --etcd-servers-overrides=/events#https://events:2379,coordination.k8s.io/leases#https://events:2379
  - --event-ttl=2h
  - --feature-gates=Some=true
  - --max-mutating-requests-inflight=400
  - --max-requests-inflight=800
  - --oidc-client-id=client
  - --oidc-groups-claim=groups
  - "--oidc-groups-prefix=group:"
  - --oidc-issuer-url=https://example.com
  - --oidc-required-claim=a=b
  - --oidc-signing-algs=RS256
  - --oidc-username-claim=email
  - "--oidc-username-prefix=user:"
  - --runtime-config=batch/v1=false
  - --service-cluster-ip-range=10.96.0.0/16
  - --tls-sni-cert-key=/etc/api/sni.crt,/etc/api/sni.key:api.example.com
  - --v=0
  - --vmodule=httplog=1
  ranges:
  - - 10.96.0.0/16
  - 10.244.0.0/16
  - - 10.0.0.0/24
  secrets:
  - secret:
      items:
      - key: kubeconfig
        path: audit-webhook.kubeconfig
      name: audit
  - secret:
      items:
      - key: kubeconfig
        path: authentication-webhook.kubeconfig
      name: authn
  - secret:
      items:
      - key: kubeconfig
        path: authorization-webhook.kubeconfig
      name: authz
  - secret:
      items:
      - key: kubeconfig
        path: admission-ImagePolicyWebhook.kubeconfig
      name: images
  - secret:
      items:
      - key: tls.crt
        path: sni.crt
      name: sni
  - secret:
      items:
      - key: tls.key
        path: sni.key
      name: sni
  version: "1.33.6"
