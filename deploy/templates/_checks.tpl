{{/* Fails for the values that fit the schema, but that the name server would refuse to start with. */}}
{{- define "activegroups.checkOptions" -}}
{{- $options := .Values.activegroups | default dict }}
{{- $day := 86400.0 }}
{{- with $options.within }}
  {{- $seconds := include "activegroups.seconds" . | float64 }}
  {{- if or (lt $seconds 5.0) (gt $seconds $day) }}
    {{- fail (printf "activegroups.within is %s, but has to be from 5s to 24h" .) }}
  {{- end }}
{{- end }}
{{- range pick $options "grace" "fall" "rise" }}
  {{- $_ := include "activegroups.seconds" . }}
{{- end }}
{{- $listed := list }}
{{- range $tier := $options.priority }}
  {{- range uniq $tier }}
    {{- if has . $listed }}
      {{- fail (printf "activegroups.priority has %s in two tiers" .) }}
    {{- end }}
    {{- $listed = append $listed . }}
  {{- end }}
{{- end }}

{{- $zone := include "activegroups.zone" . }}
{{- range (.Values.kuadrant).nameservers }}
  {{- $name := lower .name | trimSuffix "." }}
  {{- if regexMatch "^[0-9.]+$" $name }}
    {{- fail (printf "kuadrant.nameservers has the address %s in the place of a name" $name) }}
  {{- else if and .addresses (not (hasSuffix (printf ".%s" $zone) (printf ".%s" $name))) }}
    {{- fail (printf "kuadrant.nameservers gives addresses for %s, which is outside the zone %s" $name $zone) }}
  {{- end }}
{{- end }}

{{- $infoblox := .Values.infobloxdtc | default dict }}
{{- with $infoblox.debounce }}
  {{- $_ := include "activegroups.seconds" . }}
{{- end }}
{{- with $infoblox.resync }}
  {{- if lt (include "activegroups.seconds" . | float64) 1.0 }}
    {{- fail (printf "infobloxdtc.resync is %s, but has to be 1s or more" .) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* A duration in seconds. It fails for one that is too long to be held. Helm 3 can read a duration only to add it to a date. */}}
{{- define "activegroups.seconds" -}}
{{- $start := toDate "2006" "2000" }}
{{- ((mustDateModify . $start).Sub $start).Seconds }}
{{- end }}
