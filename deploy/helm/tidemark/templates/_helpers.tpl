{{- define "tidemark.name" -}}
{{ ternary .Release.Name (printf "%s-tidemark" .Release.Name) (contains "tidemark" .Release.Name) | quote }}
{{- end }}

{{- define "tidemark.selector" -}}
app.kubernetes.io/name: tidemark
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tidemark.metadata" -}}
name: {{ include "tidemark.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "tidemark.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the name of a value, and that value. */}}
{{- define "tidemark.secretKey" -}}
{{ $value := last . -}}
{name: {{ required (printf "%s.secret must name a Secret" (first .)) $value.secret | quote }}, key: {{ $value.key | quote }}}
{{- end }}
