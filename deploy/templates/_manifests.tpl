{{/*
The chart reads the manifests in base and components, changes fields of the parsed objects, and prints them.
So no value is ever pasted into YAML, and the braces in the alerts are never taken for a template's.
*/}}

{{/*
The objects in the files that match a pattern, as a JSON array, moved to the release's namespace.
Takes a list: the root context, and the pattern.
*/}}
{{- define "activegroups.read" -}}
{{- $root := first . }}
{{- $pattern := last . }}
{{- $namespace := printf "namespace: %q" $root.Release.Namespace }}
{{- $objects := list }}
{{- range $path, $_ := $root.Files.Glob $pattern }}
  {{- $text := $root.Files.Get $path | replace "namespace: kuadrant-coredns" $namespace }}
  {{- range $document := regexSplit "(?m)^---\\s*$" $text -1 }}
    {{- $object := fromYaml $document }}
    {{- if $object.Error }}
      {{- fail (printf "%s: %s" $path $object.Error) }}
    {{- else if $object }}
      {{- $objects = append $objects $object }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if not $objects }}
  {{- fail (printf "the chart lacks %s: it needs the whole deploy directory" $pattern) }}
{{- end }}
{{- toJson $objects }}
{{- end }}

{{/* Prints an object. */}}
{{- define "activegroups.print" }}
---
{{ toYaml . }}
{{- end }}

{{/*
Prints an object that was read from a file. A CRD stands for all objects of its kind, and the files' ConfigMaps and
Leases are there for the name servers to fill. Helm is told never to delete those, as their files tell Argo CD.
*/}}
{{- define "activegroups.printKeepingState" -}}
{{- if has .kind (list "CustomResourceDefinition" "ConfigMap" "Lease") }}
  {{- $_ := merge .metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
{{- end }}
{{- include "activegroups.print" . }}
{{- end }}

{{/* Prints the objects in some files. Takes the same list as activegroups.read. */}}
{{- define "activegroups.printFiles" -}}
{{- range include "activegroups.read" . | fromJsonArray }}
  {{- include "activegroups.printKeepingState" . }}
{{- end }}
{{- end }}

{{/* Sets each field that is not empty. Takes a list: the object to change, and a dictionary of fields. */}}
{{- define "activegroups.setGiven" -}}
{{- $target := first . }}
{{- range $field, $value := last . }}
  {{- if $value }}
    {{- $_ := set $target $field $value }}
  {{- end }}
{{- end }}
{{- end }}
