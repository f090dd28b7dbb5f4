{{- $values := .Values.service }}
{{- if .Values.witness }}
  {{- /* No client asks a witness. The command line finds its pods by the Service. */}}
  {{- $values = dict "type" "ClusterIP" }}
{{- end }}
{{- /* MetalLB refuses a Service that asks for its address both ways. */}}
{{- $hasAddress := keys ($values.annotations | default dict) | join " " | contains "/loadBalancerIPs" }}
{{- range (.Values.kuadrant).nameservers }}
  {{- if and (eq (.cluster | default "") $.Values.cluster) (eq $values.type "LoadBalancer") (not $values.loadBalancerIP) (not $hasAddress) }}
    {{- $values = set (deepCopy $values) "loadBalancerIP" (first .addresses) }}
  {{- end }}
{{- end }}
{{- $services := include "activegroups.read" (list . "base/services.yaml") | fromJsonArray }}
{{- if $values.separateProtocols }}
  {{- $tcp := include "activegroups.read" (list . "components/separate-services/*.yaml") | fromJsonArray }}
  {{- $services = concat $services $tcp }}
{{- end }}

{{- range $service := $services }}
  {{- if and $values.separateProtocols (eq $service.metadata.name "kuadrant-coredns") }}
    {{- range $port := $service.spec.ports }}
      {{- if eq $port.protocol "UDP" }}
        {{- $_ := set $service.spec "ports" (list $port) }}
      {{- end }}
    {{- end }}
  {{- end }}

  {{- if ne $service.metadata.name "kuadrant-coredns-metrics" }}
    {{- include "activegroups.setGiven" (list $service.metadata (pick $values "annotations")) }}
    {{- include "activegroups.setGiven" (list $service.spec (omit $values "annotations" "separateProtocols" "clusterIP")) }}
    {{- if eq $service.metadata.name "kuadrant-coredns" }}
      {{- include "activegroups.setGiven" (list $service.spec (pick $values "clusterIP")) }}
    {{- end }}
    {{- if eq $values.type "ClusterIP" }}
      {{- /* Kubernetes refuses the field for this type. */}}
      {{- $_ := unset $service.spec "externalTrafficPolicy" }}
    {{- end }}
  {{- end }}
  {{- include "activegroups.print" $service }}
{{- end }}
