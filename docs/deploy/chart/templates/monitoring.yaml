{{- if .Values.monitoring.enabled }}
{{- $labels := merge (include "paystate.labels" (list . "monitoring") | fromYaml) .Values.monitoring.labels | toJson }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{ $labels }}
spec:
  # The rules expect the job "paystate".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "paystate.labels" (list . "admin") | nindent 6 }}
  endpoints:
    - port: admin
      scheme: {{ include "paystate.adminScheme" . }}
      {{- with .Values.monitoring.tlsConfig }}
      tlsConfig: {{ toJson . }}
      {{- end }}
      authorization:
        credentials: {name: {{ .Values.secret | quote }}, key: metrics-token}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{ $labels }}
spec: {{- .Files.Get "alerts.yaml" | required "the chart lacks alerts.yaml" | nindent 2 }}
{{- end }}
