# One node, with backups to S3. The tests start a node from what this renders.
image: registry.example/paystate:v1.0.0
config:
  sources:
    krokopay: {provider: krokopay, secrets: ["${file:krokopay-secret}"]}
  backup:
    every: 6h
    keep: 28
    s3:
      endpoint: https://s3.example
      bucket: shop-backups
      prefix: paystate
      access_key_id: "${file:s3-key-id}"
      secret_access_key: "${file:s3-secret}"
ingress: {host: pay.shop.example, tlsSecret: pay-tls}
monitoring: {enabled: true}
