{{- if .Values.monitoring.enabled }}
{{- range $object := include "activegroups.read" (list . "components/monitoring/*.yaml") | fromJsonArray }}
  {{- with $.Values.monitoring.labels }}
    {{- $_ := merge $object.metadata (dict "labels" .) }}
  {{- end }}
  {{- /* The alerts are for name servers that clients ask, and those report a witness that is lost. */}}
  {{- if not (and $.Values.witness (eq $object.kind "PrometheusRule")) }}
    {{- include "activegroups.print" $object }}
  {{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: activegroups-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels:
    grafana_dashboard: "1"
data:
  dashboard.json: {{ .Files.Get "components/monitoring/dashboard.json" | replace "\r" "" | toJson }}
{{- end }}
