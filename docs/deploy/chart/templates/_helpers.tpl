{{/* The labels of one component: list $ "node". */}}
{{- define "paystate.labels" -}}
app.kubernetes.io/name: paystate
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Not empty if the chart runs the NATS servers. */}}
{{- define "paystate.ownServers" -}}
{{- if and (eq .Values.mode "cluster") (not (dig "nats" "url" "" .Values.config)) }}yes{{ end }}
{{- end }}

{{/* The three servers' addresses, comma-separated: list $ "nats://" 4222. */}}
{{- define "paystate.servers" -}}
{{- $name := printf "%s-nats" (first .).Release.Name }}
{{- range $i := until 3 }}{{ if $i }},{{ end }}{{ index $ 1 }}{{ $name }}-{{ $i }}.{{ $name }}:{{ last $ }}{{ end }}
{{- end }}

{{- define "paystate.adminScheme" -}}
{{- if dig "admin" "tls" "cert_file" "" .Values.config }}https{{ else }}http{{ end }}
{{- end }}

{{/* Refuses a number where a code or an id is meant: list "key" value. By now Helm has turned 0400 into 256. */}}
{{- define "paystate.requireText" -}}
{{- $key := first . }}
{{- $value := last . }}
{{- if or (kindIs "map" $value) (kindIs "slice" $value) }}
{{- range $name, $inner := $value }}{{ include "paystate.requireText" (list (print $key "." $name) $inner) }}{{ end }}
{{- else if or (kindIs "float64" $value) (kindIs "int64" $value) }}
{{- fail (print $key " is a number, and Helm changes those: 0400 becomes 256, and 4000.10 becomes 4000.1. Put it in quotes, or use --set-string") }}
{{- end }}
{{- end }}

{{/* Refuses to start on empty books after a change of mode. It sees nothing under helm template. */}}
{{- define "paystate.requireSameBooks" -}}
{{- $name := .Release.Name }}
{{- $space := .Release.Namespace }}
{{- $was := .Values.mode }}
{{- $hasSingle := lookup "v1" "PersistentVolumeClaim" $space (print $name "-data") }}
{{- $hasCluster := lookup "v1" "PersistentVolumeClaim" $space (print "data-" $name "-0") }}
{{- with lookup "v1" "ConfigMap" $space $name }}
{{- $was = ternary "single" "cluster" (index .data "paystate.yaml" | fromYaml | dig "nats" "url" "" | empty) }}
{{- else }}
{{- if ne (empty $hasSingle) (empty $hasCluster) }}{{ $was = ternary "single" "cluster" (empty $hasCluster) }}{{ end }}
{{- end }}
{{- if and (ne $was .Values.mode) (or (not .Values.restore) (lookup "apps/v1" "StatefulSet" $space $name)) }}
{{- fail (printf "the books are in mode %s, and mode %s would start with none. To move them, take a backup, run kubectl delete statefulset %s, and repeat this with --set restore=--latest" $was .Values.mode $name) }}
{{- end }}
{{- end }}

{{- define "paystate.config" -}}
{{- $config := deepCopy .Values.config }}
{{- if not $config.sources }}{{ fail "config.sources is empty: name a provider account, as in docs/cluster.md" }}{{ end }}
{{- if and (eq .Values.mode "single") (dig "nats" "url" "" $config) }}{{ fail "config.nats.url needs mode: cluster" }}{{ end }}
{{- if dig "backup" "dir" "" $config }}{{ fail "config.backup.dir would be lost with the node's volume: use config.backup.s3" }}{{ end }}
{{- include "paystate.requireText" (list "config.accounting" $config.accounting) }}
{{- include "paystate.requireText" (list "config.plans" $config.plans) }}
{{- range $name, $source := $config.sources }}
{{- $ids := pick $source "secrets" "account" "store_id" "webhook_id" "basic_auth" "order_key" "customer_key" "metadata" }}
{{- $_ := set $ids "api" (omit ($source.api | default dict) "per_minute") }}
{{- include "paystate.requireText" (list (print "config.sources." $name) $ids) }}
{{- end }}
{{- include "paystate.requireText" (list "config.admin.oidc.client_id" (dig "admin" "oidc" "client_id" "" $config)) }}
{{- $admin := dict "listen" "0.0.0.0:8081" }}
{{- if .Values.monitoring.enabled }}
{{- $scraper := dict "name" "prometheus" "role" "metrics" "token" "${file:metrics-token}" }}
{{- $_ := set $admin "tokens" (append (dig "admin" "tokens" list $config) $scraper) }}
{{- end }}
{{- $fixed := dict "listen" "0.0.0.0:8080" "data_dir" "/var/lib/paystate" "node" "${POD_NAME}" "admin" $admin }}
{{- if dig "nats" "subscriber_token" "" $config }}{{ $_ := set $fixed "nats" (dict "listen" "0.0.0.0:4222") }}{{ end }}
{{- if include "paystate.ownServers" . }}
{{- $nats := dict "replicas" 3 "user" "paystate" "password" "${file:nats-password}" }}
{{- $_ := set $nats "url" (include "paystate.servers" (list . "nats://" 4222)) }}
{{- $_ := set $nats "monitor_urls" (include "paystate.servers" (list . "http://" 8222) | splitList ",") }}
{{- $_ := set $fixed "nats" $nats }}
{{- end }}
{{- toYaml (mergeOverwrite $config $fixed) }}
{{- end }}

{{/* Changes only with the keys that a running node cannot take, so that the others restart nothing. */}}
{{- define "paystate.restartChecksum" -}}
{{- $config := include "paystate.config" . | fromYaml }}
{{- list (pick $config "log" "mirror" "nats" "tls") (dig "admin" "tls" "" $config) | toJson | sha256sum }}
{{- end }}

{{- define "paystate.podSecurity" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "paystate.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* What the node's container and the Job's have in common. */}}
{{- define "paystate.container" -}}
image: {{ required "image is empty: push the one that scripts/release builds, and name it" .Values.image | quote }}
env:
  - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  - {name: PAYSTATE_CONFIG, value: /etc/paystate/paystate.yaml}
resources: {{ toJson .Values.resources }}
volumeMounts:
  - {name: config, mountPath: /etc/paystate, readOnly: true}
  - {name: data, mountPath: /var/lib/paystate}
  - {name: tmp, mountPath: /tmp}
{{ include "paystate.containerSecurity" . }}
{{- end }}

{{/* The configuration and the secrets share a volume, so that paths between them are relative. */}}
{{- define "paystate.volumes" -}}
- name: config
  projected:
    defaultMode: 288 # 0440
    sources:
      - configMap: {name: {{ .Release.Name | quote }}}
      - secret: {name: {{ .Values.secret | quote }}}
      {{- range .Values.extraSecrets }}
      - secret: {{ toJson . }}
      {{- end }}
- {name: tmp, emptyDir: {}}
{{- if eq .Values.mode "single" }}
- {name: data, persistentVolumeClaim: {claimName: {{ .Release.Name }}-data}}
{{- end }}
{{- end }}

{{/* A claim's spec: list "50Gi" "class". */}}
{{- define "paystate.claim" -}}
accessModes: [ReadWriteOnce]
resources: {requests: {storage: {{ first . }}}}
{{- with last . }}
storageClassName: {{ quote . }}
{{- end }}
{{- end }}

{{/*
Kubernetes never lets a StatefulSet's claim templates change, so the chart makes the claims itself, and they can grow.
The template only names them, and stays as it was installed: list $ "StatefulSet's name" "50Gi" "class".
*/}}
{{- define "paystate.claimTemplates" -}}
{{- $installed := lookup "apps/v1" "StatefulSet" (first .).Release.Namespace (index . 1) }}
{{- with dig "spec" "volumeClaimTemplates" list $installed }}
{{- toYaml . }}
{{- else -}}
- metadata: {name: data}
  spec: {{- include "paystate.claim" (slice . 2) | nindent 4 }}
{{- end }}
{{- end }}

{{/* A claim that outlives helm uninstall: list $ "name" "component" "50Gi" "class". */}}
{{- define "paystate.keptClaim" -}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ index . 1 }}
  labels: {{- include "paystate.labels" (list (first .) (index . 2)) | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec: {{- include "paystate.claim" (slice . 3) | nindent 2 }}
{{- end }}
