# The settings of operator.yaml, where an upgrade by OLM keeps them. Apply both. This is a merge patch for the
# DNS Operator's Subscription: see "The DNS Operator" in docs/install.md.
spec:
  config:
    env:
      - {name: DELEGATION_ROLE, value: primary}
      - {name: GROUP, value: demo-01}
      - {name: MAX_REQUEUE_TIME, value: 30s}
