apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tidemark.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
