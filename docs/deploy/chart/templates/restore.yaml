{{- if .Values.restore }}
{{- $labels := include "paystate.labels" (list . "restore") }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-restore-{{ .Release.Revision }}
  labels: {{- $labels | nindent 4 }}
spec:
  # A restore is refused while a node is still stopping. It overwrites nothing, so trying again is safe.
  backoffLimit: 4
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "paystate.podSecurity" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: restore
          args: [restore, {{ quote .Values.restore }}]
          {{- include "paystate.container" . | nindent 10 }}
      volumes:
        {{- include "paystate.volumes" . | nindent 8 }}
        {{- if eq .Values.mode "cluster" }}
        - {name: data, emptyDir: {}}
        {{- end }}
{{- end }}
