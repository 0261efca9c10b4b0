{{- range $name, $service := .Values.services }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- include "paystate.labels" (list $ $name) | nindent 4 }}
  annotations: {{ toJson $service.annotations }}
spec:
  type: {{ $service.type }}
  # The console and the metrics are needed most when a node cannot store.
  publishNotReadyAddresses: {{ eq $name "admin" }}
  selector: {{- include "paystate.labels" (list $ "node") | nindent 4 }}
  ports:
    - {name: {{ $name }}, port: {{ $service.port }}, targetPort: {{ $name }}}
{{- end }}
{{- if dig "nats" "subscriber_token" "" .Values.config }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-subscribers
  labels: {{- include "paystate.labels" (list . "subscribers") | nindent 4 }}
spec:
  selector: {{- include "paystate.labels" (list . "node") | nindent 4 }}
  ports:
    - {name: subscribers, port: 4222}
{{- end }}
{{- with .Values.ingress }}
{{- if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $.Release.Name }}-webhooks
  labels: {{- include "paystate.labels" (list $ "webhooks") | nindent 4 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls: [{hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}]
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /webhooks/
            pathType: Prefix
            backend: {service: {name: {{ $.Release.Name }}-webhooks, port: {name: webhooks}}}
{{- end }}
{{- end }}
