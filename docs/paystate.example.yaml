# Copy this to paystate.yaml and keep what you need. configuration.md describes every key.
listen: 127.0.0.1:8080 # webhooks only, so it may face the internet
data_dir: ./data

admin:
  listen: 127.0.0.1:8081 # API, console and metrics
  tokens:
    - {name: ops, role: write, token: "${ADMIN_TOKEN}"}
    - {name: support, role: read, token: "${SUPPORT_TOKEN}"}

sources: # one for each provider account, at /webhooks/<name>
  cards:
    provider: stripe
    secrets: ["${STRIPE_WEBHOOK_SECRET}"]
    api: {key: "${STRIPE_API_KEY}"} # lets paystate look for what the webhooks missed
  crypto:
    provider: klappay
    secrets: ["${KLAP_WEBHOOK_SECRET}"]
    fulfill_on: settled
    reconcile: {after: 10m, every: 1m}
    api: {key: "${KLAP_KEY}"}

destinations:
  orders:
    url: https://shop.example/paystate
    secret: "${ORDERS_SECRET}" # echo "whsec_$(openssl rand -base64 32)"
    types: [order.fulfill, order.revoked, order.paid]
