# Three nodes beside three NATS servers. The tests start servers and a node from what this renders.
mode: cluster
image: registry.example/paystate:v1.0.0
config:
  sources:
    krokopay: {provider: krokopay, secrets: ["${file:krokopay-secret}"]}
nats: {storageGi: 1}
monitoring: {enabled: true}
