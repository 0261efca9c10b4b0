apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "paystate.labels" (list . "node") | nindent 4 }}
data:
  paystate.yaml: | {{- include "paystate.config" . | nindent 4 }}
