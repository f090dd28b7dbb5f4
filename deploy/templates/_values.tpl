{{- define "activegroups.cluster" -}}
{{- required "cluster is required: this cluster's name, such as demo-01" .Values.cluster }}
{{- end }}

{{- define "activegroups.zone" -}}
{{- required "zone is required: the zone to serve, such as k.example.com" .Values.zone | lower | trimSuffix "." }}
{{- end }}

{{- define "activegroups.image" -}}
{{- $image := .Values.image }}
{{- required "image.repository is required: no image is published, so build one and push it" $image.repository }}
{{- if $image.digest }}
  {{- printf "@%s" $image.digest }}
{{- else }}
  {{- printf ":%s" ($image.tag | default .Chart.AppVersion) }}
{{- end }}
{{- end }}

{{/* Gives a pod what the name server and the renewal job share. Takes a list: the root context, and the pod's spec. */}}
{{- define "activegroups.setImageAndNodes" -}}
{{- $root := first . }}
{{- $pod := last . }}
{{- include "activegroups.setGiven" (list $pod (pick $root.Values "imagePullSecrets" "nodeSelector" "tolerations")) }}
{{- $image := dict "image" (include "activegroups.image" $root) "imagePullPolicy" $root.Values.image.pullPolicy }}
{{- include "activegroups.setGiven" (list (first $pod.containers) $image) }}
{{- end }}
