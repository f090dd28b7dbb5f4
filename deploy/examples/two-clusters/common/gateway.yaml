apiVersion: v1
kind: Namespace
metadata:
  name: api-gateway
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: ingress-gateway
  namespace: api-gateway
spec:
  gatewayClassName: openshift-default
  listeners:
    - name: http
      hostname: echo.k.example.com
      port: 80
      protocol: HTTP
---
# Your application is the Service `echo`. It has to answer GET /health.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: echo
  namespace: api-gateway
spec:
  parentRefs:
    - name: ingress-gateway
  hostnames: [echo.k.example.com]
  rules:
    - backendRefs:
        - {name: echo, port: 8080}
