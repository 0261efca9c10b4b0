{{- if include "paystate.ownServers" . }}
{{- $name := printf "%s-nats" .Release.Name }}
{{- $labels := include "paystate.labels" (list . "nats") }}
{{- $size := printf "%dGi" (int .Values.nats.storageGi) }}
{{- $megabytes := mul .Values.nats.storageGi 1024 }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
data:
  nats.conf: |
    server_name: $POD_NAME
    listen: 0.0.0.0:4222
    http: 0.0.0.0:8222
    jetstream {
      store_dir: /var/lib/nats
      # Without this a server acknowledges at once and syncs every two minutes.
      sync_interval: always
      max_file_store: {{ div (mul $megabytes 9) 10 }}MB
    }
    cluster {
      name: paystate
      listen: 0.0.0.0:6222
      no_advertise: true
      authorization {user: route, password: $QUOTED_PASSWORD}
      routes: $ROUTES
    }
    accounts {
      paystate {
        # All three replicas count. paystate can see this limit and warn of it, which it cannot do for a server's.
        jetstream {max_file: {{ div (mul $megabytes 3 8) 10 }}MB}
        users: [{user: paystate, password: $QUOTED_PASSWORD}]
      }
    }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ $name }}
  replicas: 3
  # No server is ready until two are running.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      # A server reads its limits only at its start.
      annotations: {paystate/storage: {{ $size }}}
    spec:
      {{- include "paystate.podSecurity" . | nindent 6 }}
      terminationGracePeriodSeconds: 60
      # Two servers on one machine would fail together, and take the majority with them.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- $labels | nindent 18 }}
      containers:
        - name: nats
          image: {{ .Values.nats.image | quote }}
          args: [--config, /etc/nats/nats.conf]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: {{ .Values.secret | quote }}, key: nats-password}}}
            # The server parses a variable's value, and would take a password that begins with a digit for a number.
            - {name: QUOTED_PASSWORD, value: '"$(PASSWORD)"'}
            - name: ROUTES
              value: {{ include "paystate.servers" (list . "nats://route:$(PASSWORD)@" 6222) | splitList "," | toJson | quote }}
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          startupProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          # This passes only once the server has caught up, so a rolling restart waits for that.
          readinessProbe:
            httpGet: {path: /healthz, port: monitor}
            timeoutSeconds: 5
          resources: {{ toJson .Values.nats.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /var/lib/nats}
          {{- include "paystate.containerSecurity" . | nindent 10 }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
  volumeClaimTemplates: {{- include "paystate.claimTemplates" (list . $name "100Gi" .Values.nats.storageClassName) | nindent 4 }}
{{- range until 3 }}
{{ include "paystate.keptClaim" (list $ (printf "data-%s-%d" $name .) "nats" $size $.Values.nats.storageClassName) }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  # The servers must find each other before any is ready.
  publishNotReadyAddresses: true
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: client, port: 4222}
    - {name: route, port: 6222}
    - {name: monitor, port: 8222}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
---
# The monitoring port has no authentication, and the others have no TLS, so only this release's pods may connect.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- $labels | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: paystate, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
{{- end }}
