# Copy this to paystate.yaml and keep what you need. configuration.md describes every key.
listen: 127.0.0.1:8080 # webhooks only, so it may face the internet
data_dir: ./data
backup: {dir: /mnt/backups/paystate} # on another disk

admin:
  listen: 127.0.0.1:8081 # API, console and metrics
  tokens: # openssl rand -hex 32
    - {name: ops, role: write, token: "${ADMIN_TOKEN}"}
    - {name: shop, role: shop, token: "${SHOP_TOKEN}"}

sources: # one for each provider account, at /webhooks/<name>
  cards:
    provider: stripe
    secrets: ["${STRIPE_WEBHOOK_SECRET}"]
    api: {key: "${STRIPE_API_KEY}"} # finds lost webhooks, and books fees
    metadata: [sku] # copied onto facts
    access: {grace: 336h} # how long a subscription that is past due keeps its access
  crypto:
    provider: klappay
    secrets: ["${KLAP_WEBHOOK_SECRET}"]
    api: {key: "${KLAP_API_KEY}"}
    fulfill_on: settled

plans: # one name for a plan's products at every provider
  pro: [price_1Pro, com.shop.app.pro.monthly]

destinations:
  orders:
    url: https://shop.example/paystate
    secret: "${ORDERS_SECRET}" # echo "whsec_$(openssl rand -base64 32)"
    types: ["order.*"]
