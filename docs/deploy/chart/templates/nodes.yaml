{{- include "paystate.requireSameBooks" . }}
{{- $labels := include "paystate.labels" (list . "node") }}
{{- $single := eq .Values.mode "single" }}
{{- $storage := .Values.storage }}
{{- $scheme := include "paystate.adminScheme" . | upper }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}-admin
  replicas: {{ if or .Values.restore .Values.command }}0{{ else if $single }}1{{ else }}{{ .Values.replicas }}{{ end }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations: {{ merge (dict "checksum/restart" (include "paystate.restartChecksum" .)) .Values.podAnnotations | toJson }}
    spec:
      {{- include "paystate.podSecurity" . | nindent 6 }}
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: paystate
          args: [serve]
          {{- include "paystate.container" . | nindent 10 }}
          ports:
            - {name: webhooks, containerPort: 8080}
            - {name: admin, containerPort: 8081}
          # The ports open once the embedded server has read its files, which can take long after a crash.
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 900
          # A restart does not fix NATS, so only readiness depends on it.
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          # Load balancers go on sending for a moment after a pod is told to stop.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
      volumes: {{- include "paystate.volumes" . | nindent 8 }}
  {{- if not $single }}
  volumeClaimTemplates: {{- include "paystate.claimTemplates" (list . .Release.Name "50Gi" $storage.className) | nindent 4 }}
  {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- if $single }}
{{ include "paystate.keptClaim" (list . (print .Release.Name "-data") "node" $storage.size $storage.className) }}
{{- else if not .Values.restore }}
{{- /* With no pod to use it, a new claim stays pending, and helm --wait would wait for it. */}}
{{- range until (int .Values.replicas) }}
{{ include "paystate.keptClaim" (list $ (printf "data-%s-%d" $.Release.Name .) "node" $storage.size $storage.className) }}
{{- end }}
{{- end }}
