apiVersion: example.com/v1
kind: Facts
metadata: {name: "${{ cluster.name }}"}
spec:
  version: ${{ cluster.kubernetes.version }}
  domain: ${{ cluster.dns.domain }}
  ranges: ${{ [cluster.networking.services, cluster.networking.pods, cluster.networking.nodes] }}
  flags: ${{ cluster.kubernetes.apiServer.flags }}
  files: ${{ cluster.kubernetes.apiServer.files }}
  secrets: ${{ cluster.kubernetes.apiServer.secrets }}
