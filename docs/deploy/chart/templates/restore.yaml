{{- if or .Values.restore .Values.command }}
{{- /* A cluster's Job has no lasting volume, and a conversion that is cut short needs the copy that it made. */}}
{{- if and .Values.command (or .Values.restore (ne .Values.mode "single")) }}{{ fail "command needs mode: single, and no restore" }}{{ end }}
{{- $name := ternary "command" "restore" (empty .Values.restore) }}
{{- $labels := include "paystate.labels" (list . $name) }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-{{ $name }}-{{ .Release.Revision }}
  labels: {{- $labels | nindent 4 }}
spec:
  # restore, mend and convert are refused while a node is still stopping, and each is safe to repeat.
  backoffLimit: 4
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "paystate.podSecurity" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: {{ $name }}
          args: {{ .Values.command | default (list "restore" .Values.restore) | toJson }}
          {{- include "paystate.container" . | nindent 10 }}
      volumes:
        {{- include "paystate.volumes" . | nindent 8 }}
        {{- if eq .Values.mode "cluster" }}
        - {name: data, emptyDir: {}}
        {{- end }}
{{- end }}
