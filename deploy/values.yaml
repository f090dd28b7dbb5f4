# docs/quickstart.md has the steps. Put quotes around a name or a tag that looks like a number, such as "01" or "1.10",
# or give it with --set-string. It is refused otherwise, because YAML would change it to 1 or 1.1.

# Required. This cluster's name, by which its peers know it.
cluster: ""
# Required. The zone to serve, such as k.example.com.
zone: ""
# Makes this cluster a witness: a voter with no gateways and no Kuadrant, which no client asks. See docs/quorum.md.
# Give it the same `activegroups` values as the other clusters.
witness: false

image:
  # Required, because no image is published. Such as registry.example.com/coredns-activegroups, with no tag.
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  # Such as sha256:0123.... It wins over the tag.
  digest: ""
  # Empty leaves it to Kubernetes.
  pullPolicy: ""
# Such as [{name: registry}].
imagePullSecrets: []

# Options of the activegroups plugin, by their names in the Corefile.
activegroups: {}
#  within: 10s
#  priority: [[demo-01], [demo-02, demo-03]]
#  drain: [demo-03]
#  allow: [{name: shop.k.example.com, namespaces: [shop]}]
#  ttl: 10
#  require: most
#  grace: 5s
#  verify: lost
#  fall: 0s
#  rise: 30s
#  steer: on
#  nudge: on

# Options of the kuadrant plugin. List every cluster's name server: until then the zone has no NS records of its own.
kuadrant: {}
#  nameservers:
#    # With `cluster`, that cluster's Service asks its load balancer for the first address.
#    - {name: ns1.k.example.com, addresses: [198.51.100.53], cluster: demo-01}
#  rname: hostmaster@example.com
#  max_ttl: 10

# Options of the infobloxdtc plugin. They need infoblox.enabled. With none, the Corefile has no such stanza.
infobloxdtc: {}
#  grid: https://grid.example.com/wapi/v2.14
#  installation: production
#  mode: dry-run
#  writers: [demo-01, demo-02]
#  debounce: 2s
#  resync: 1m
#  rate: 10
#  min_enabled: 1

# A whole Corefile, in place of the one that the chart writes from the three sections above.
corefile: ""

providerSecret:
  # The gateways' namespaces. Each gets the Secret that tells the DNS Operator the zone, and where to look up the TXT.
  # They have to exist, and to have no other default provider Secret.
  namespaces: []

crds:
  # The CRDs of policies, drains and latches. They need Kubernetes 1.31 or later. Helm never deletes them.
  enabled: true

# Grants the roles in these namespaces instead of cluster-wide, and watches only them. Drains cannot be read then.
watchNamespaces: []

monitoring:
  # A ServiceMonitor, alerts and a dashboard. Needs the Prometheus Operator's CRDs.
  enabled: false
  # Labels by which your Prometheus selects the ServiceMonitor and the alerts.
  labels: {}

onCall:
  # Roles for the people on call. They are bound to nobody.
  enabled: false

renewal:
  # A CronJob that renews the peers' tokens, which otherwise end after 30 days. Have the same in every cluster.
  enabled: true

networkPolicy:
  # Lets only DNS and scrapes reach the name servers.
  enabled: false
  # If you give any rules, they are all that the name servers can reach. See "Network flows" in docs/install.md.
  egress: []

infoblox:
  # The Lease, the ConfigMap, the roles and the mount that the infobloxdtc plugin needs.
  enabled: false
  # The Secret with the grid's account. You create it, because Helm would store a password that is put in values.
  secretName: infoblox

service:
  type: LoadBalancer
  # Moves TCP to a second Service, kuadrant-coredns-tcp, for load balancers that refuse UDP and TCP in one.
  # The other settings here apply to both.
  separateProtocols: false
  annotations: {}
  # A fixed address from the service network, for a cluster's DNS to forward to. It is only the first Service's, and cannot be changed later.
  clusterIP: ""
  # Local keeps the client's address, which geoip and acl need.
  externalTrafficPolicy: Local
  ipFamilyPolicy: ""
  loadBalancerClass: ""
  loadBalancerIP: ""
  loadBalancerSourceRanges: []

replicaCount: 2
# Enough for 1,250 hosts in two clusters, or 250 in ten. For more, see "Sizing" in docs/performance.md.
resources:
  requests: {cpu: 250m, memory: 128Mi}
  limits: {memory: 128Mi}
podDisruptionBudget:
  enabled: true

podAnnotations: {}
podLabels: {}
priorityClassName: ""
# A podAntiAffinity replaces the chart's own, which spreads the replicas over zones.
affinity: {}
# These two apply to the renewal job too.
nodeSelector: {}
tolerations: []

# For what a Corefile of your own reads, such as DNSSEC keys or a location database.
# A variable replaces the chart's own of the same name, such as GOMEMLIMIT.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
