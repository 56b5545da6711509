apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tidemark.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # or else an outage of PostgreSQL would keep nodes from being drained
  selector:
    matchLabels:
      {{- include "tidemark.selector" . | nindent 6 }}
