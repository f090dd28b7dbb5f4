{{- define "activegroups.corefile" -}}
{{- if .Values.corefile }}
  {{- include "activegroups.checkOwnCorefile" . }}
  {{- .Values.corefile }}
{{- else }}
  {{- include "activegroups.checkOptions" . }}
  {{- /* A checkout on Windows must give the same text, or an upgrade from it would replace the pods. */}}
  {{- include "activegroups.writeCorefile" . | replace "\r" "" }}
{{- end }}
{{- end }}

{{/* Fails if a value would be ignored because the user has given a whole Corefile. */}}
{{- define "activegroups.checkOwnCorefile" -}}
{{- range $plugin := list "activegroups" "kuadrant" "infobloxdtc" }}
  {{- if get $.Values $plugin }}
    {{- fail (printf "%s has no effect with corefile: write its options in that Corefile" $plugin) }}
  {{- end }}
{{- end }}
{{- $zone := include "activegroups.zone" . }}
{{- if not (contains $zone (lower .Values.corefile)) }}
  {{- fail (printf "corefile does not name the zone %s: give the Corefile's text, as with --set-file" $zone) }}
{{- end }}
{{- end }}

{{/* base/Corefile, with the plugins' options. The schema lets no space, quote, brace or # into any of their words. */}}
{{- define "activegroups.writeCorefile" -}}
{{ include "activegroups.zone" . }} {
    errors
    health {
        lameduck 25s
    }
    ready
    reload
    prometheus :9153
    metadata
    activegroups {
        cluster {$ACTIVEGROUPS_CLUSTER}
        peer_secrets {{ .Release.Namespace }}
        state /var/lib/coredns
        status localhost:8282
        {{- with .Values.activegroups }}
        {{- include "activegroups.options" (omit . "priority" "allow") }}
        {{- with .priority }}
        priority{{ range . }} {{ join "," . }}{{ end }}
        {{- end }}
        {{- range .allow }}
        allow {{ .name }} {{ join " " .namespaces }}
        {{- end }}
        {{- end }}
    }
    {{- if not .Values.witness }}
    kuadrant {
        {{- range (.Values.kuadrant).nameservers }}
        nameserver {{ .name }}{{ range .addresses }} {{ . }}{{ end }}
        {{- else }}
        nameserver none
        {{- end }}
        {{- include "activegroups.options" (omit (.Values.kuadrant | default dict) "nameservers") }}
    }
    {{- with .Values.infobloxdtc }}
    {{- if not $.Values.infoblox.enabled }}
      {{- fail "infobloxdtc needs infoblox.enabled" }}
    {{- end }}
    {{- $_ := required "infobloxdtc.grid is required: the address of WAPI, with its version" .grid }}
    {{- $_ := required "infobloxdtc.installation is required: the name that marks these clusters' servers" .installation }}
    infobloxdtc {
        lease {{ $.Release.Namespace }} activegroups-dtc
        {{- include "activegroups.options" . }}
    }
    {{- end }}
    {{- end }}
}
{{ end }}

{{/* A line for each option in a dictionary. */}}
{{- define "activegroups.options" -}}
{{- range $name, $value := . }}
  {{- with include "activegroups.arguments" $value }}
    {{- printf "%s %s" $name . | nindent 8 }}
  {{- end }}
{{- end }}
{{- end }}

{{/* An option's value as words. Helm reads `on` and `off` as booleans, and would print a million as 1e+06. */}}
{{- define "activegroups.arguments" -}}
{{- if kindIs "bool" . }}
  {{- ternary "on" "off" . }}
{{- else if kindIs "float64" . }}
  {{- int64 . }}
{{- else if kindIs "slice" . }}
  {{- join " " . }}
{{- else }}
  {{- . }}
{{- end }}
{{- end }}
