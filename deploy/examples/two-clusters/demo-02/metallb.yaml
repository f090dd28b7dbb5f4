apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata:
  name: name-server
  namespace: metallb-system
spec:
  addresses: [203.0.113.53/32]
  autoAssign: false
---
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata:
  name: gateways
  namespace: metallb-system
spec:
  addresses: [203.0.113.80-203.0.113.89]
---
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata:
  name: dns-failover
  namespace: metallb-system
spec:
  ipAddressPools: [name-server, gateways]
