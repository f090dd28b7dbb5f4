apiVersion: kuadrant.io/v1
kind: DNSPolicy
metadata:
  name: ingress-gateway
  namespace: api-gateway
spec:
  targetRef:
    group: gateway.networking.k8s.io
    kind: Gateway
    name: ingress-gateway
  delegate: true
  loadBalancing:
    defaultGeo: true
    geo: GEO-NA
    weight: 100
  # The probe turns false at the third failure running: here, within 15 s.
  healthCheck:
    protocol: HTTP
    port: 80
    path: /health
    interval: 5s
    failureThreshold: 2
