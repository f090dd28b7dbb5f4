apiVersion: v1
kind: Secret
metadata:
  name: coredns-credentials
  namespace: api-gateway
  labels:
    kuadrant.io/default-provider: "true"
type: kuadrant.io/coredns
stringData:
  ZONES: k.example.com
  # The ClusterIP of this cluster's kuadrant-coredns Service.
  NAMESERVERS: 192.0.2.153
