{{- if not .Values.witness }}
{{- range (.Values.providerSecret).namespaces }}
---
apiVersion: v1
kind: Secret
metadata:
  name: coredns-credentials
  namespace: {{ quote . }}
  labels:
    kuadrant.io/default-provider: "true"
type: kuadrant.io/coredns
stringData:
  ZONES: {{ include "activegroups.zone" $ | quote }}
  NAMESERVERS: {{ $.Values.service.clusterIP | default (printf "kuadrant-coredns.%s.svc" $.Release.Namespace) | quote }}
{{- end }}
{{- end }}
