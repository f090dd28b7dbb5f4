# This directory is the chart, so that its templates can read the manifests in base and components.
apiVersion: v2
name: coredns-activegroups
description: A CoreDNS name server for DNS failover between Kubernetes clusters with Kuadrant
type: application
version: 0.2.0
# The image's tag, unless the values give one.
appVersion: 0.2.0
keywords: [dns, coredns, kuadrant, failover]
