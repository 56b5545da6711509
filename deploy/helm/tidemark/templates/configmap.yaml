{{- if not .Values.settings.clusters }}
{{- fail "settings.clusters must list a Kafka cluster" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tidemark.metadata" . | nindent 2 }}
data:
  tidemark.yaml: |
    {{- toYaml .Values.settings | nindent 4 }}
