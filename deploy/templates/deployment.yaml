{{- $deployment := include "activegroups.read" (list . "base/deployment.yaml") | fromJsonArray | first }}
{{- $metadata := $deployment.spec.template.metadata }}
{{- $pod := $deployment.spec.template.spec }}
{{- $container := first $pod.containers }}

{{- $_ := set $deployment.spec "replicas" .Values.replicaCount }}
{{- $_ := set $container "resources" (.Values.resources | default dict) }}
{{- include "activegroups.setImageAndNodes" (list . $pod) }}
{{- include "activegroups.setGiven" (list $pod (pick .Values "priorityClassName")) }}
{{- include "activegroups.setGiven" (list $pod.affinity (.Values.affinity | default dict)) }}

{{- range $label, $value := .Values.podLabels }}
  {{- if hasKey $deployment.spec.selector.matchLabels $label }}
    {{- fail (printf "podLabels cannot change %s, by which the Services select the pods" $label) }}
  {{- end }}
  {{- $_ := set $metadata.labels $label $value }}
{{- end }}

{{- /* A new Corefile replaces the pods, because `helm upgrade --wait` would not notice a reload that fails. */}}
{{- $checksum := dict "checksum/corefile" (include "activegroups.corefile" . | sha256sum) }}
{{- $_ := merge $metadata (dict "annotations" (merge $checksum (.Values.podAnnotations | default dict))) }}

{{- range $container.env }}
  {{- if eq .name "ACTIVEGROUPS_CLUSTER" }}
    {{- $_ := set . "value" (include "activegroups.cluster" $) }}
  {{- end }}
{{- end }}
{{- with .Values.watchNamespaces }}
  {{- $_ := set $container "env" (append $container.env (dict "name" "WATCH_NAMESPACES" "value" (join "," .))) }}
{{- end }}

{{- if .Values.infoblox.enabled }}
  {{- /* Optional, so that a missing Secret never keeps a name server from starting. */}}
  {{- $secret := dict "secretName" .Values.infoblox.secretName "optional" true }}
  {{- $_ := set $pod "volumes" (append $pod.volumes (dict "name" "infoblox" "secret" $secret)) }}
  {{- $mount := dict "name" "infoblox" "mountPath" "/etc/infoblox" "readOnly" true }}
  {{- $_ := set $container "volumeMounts" (append $container.volumeMounts $mount) }}
{{- end }}

{{- /* A server-side apply refuses a name that comes twice, so a later variable replaces an earlier one. */}}
{{- range $extra := .Values.extraEnv }}
  {{- range $container.env }}
    {{- if eq .name $extra.name }}
      {{- $_ := set $container "env" (without $container.env .) }}
    {{- end }}
  {{- end }}
  {{- $_ := set $container "env" (append $container.env $extra) }}
{{- end }}
{{- $_ := set $container "volumeMounts" (concat $container.volumeMounts (.Values.extraVolumeMounts | default list)) }}
{{- $_ := set $pod "volumes" (concat $pod.volumes (.Values.extraVolumes | default list)) }}

{{- include "activegroups.print" $deployment }}
