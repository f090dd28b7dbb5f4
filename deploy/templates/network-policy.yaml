{{- if (.Values.networkPolicy).enabled }}
  {{- $policy := include "activegroups.read" (list . "components/network-policy/*.yaml") | fromJsonArray | first }}
  {{- with .Values.networkPolicy.egress }}
    {{- $_ := set $policy.spec "egress" . }}
    {{- $_ := set $policy.spec "policyTypes" (list "Ingress" "Egress") }}
  {{- end }}
  {{- include "activegroups.print" $policy }}
{{- end }}
