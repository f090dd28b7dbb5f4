# For `oc patch dns.operator/default --type=merge --patch-file`. It replaces
# spec.servers, so copy in any entries that you have.
spec:
  servers:
    # The whole zone, so that new hosts need no change here.
    - name: kuadrant
      zones: [k.example.com]
      forwardPlugin:
        upstreams: [192.0.2.153]
