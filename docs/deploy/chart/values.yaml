# docs/cluster.md explains these.

# single is one node with its embedded server. cluster is several nodes beside three NATS servers.
mode: single

# Where you pushed the image that scripts/release builds. Required.
image: ""
imagePullSecrets: []

# An existing Secret. Each of its keys is a file beside the configuration, so ${file:KEY} reads it.
secret: paystate
# More of them, as projected volume sources: [{name: pay-tls, items: [{key: tls.crt, path: webhooks.crt}]}]
extraSecrets: []

# The node's configuration, as in docs/configuration.md. The chart sets listen, admin.listen and data_dir.
config:
  log: {format: json}
  admin:
    tokens:
      - {name: ops, role: write, token: "${file:admin-token}"}
  verify: {every: 168h}
  sources: {}

# --latest, or an s3:// address. While it is set, the nodes are stopped and a Job restores that backup.
restore: ""
# Such as [mend] or [convert]. While it is set, the single node is stopped and a Job runs paystate with these arguments.
command: []

# How many nodes a cluster has.
replicas: 3
# Each node's volume. Raising the size, or nats.storageGi, grows the volumes, if their class allows that.
storage: {size: 50Gi, className: ""}
resources:
  requests: {cpu: 500m, memory: 1Gi}
# For a single node, 0 makes a drain wait for you.
maxUnavailable: 1
podAnnotations: {}
nodeSelector: {}
tolerations: []

services:
  webhooks: {type: ClusterIP, port: 8080, annotations: {}}
  admin: {type: ClusterIP, port: 8081, annotations: {}}

# Sends /webhooks/ on this host to the webhooks service. The admin service is never exposed by the chart.
ingress: {host: "", className: "", tlsSecret: "", annotations: {}}

# A ServiceMonitor and the alert rules, for the Prometheus operator. The Secret then needs a metrics-token.
monitoring:
  enabled: false
  labels: {}
  # The ServiceMonitor's tlsConfig, if config.admin.tls is set.
  tlsConfig: {}

# The servers of a cluster, unless config.nats.url names your own. The Secret then needs a nats-password.
nats:
  image: nats:2.15.3-alpine
  # In Gi for each server. The streams may fill 80% of it.
  storageGi: 100
  storageClassName: ""
  resources:
    requests: {cpu: 500m, memory: 1Gi}
