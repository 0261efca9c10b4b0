sources:
  stripe:
    provider: stripe
    environment: test
    secrets: ["${STRIPE_WEBHOOK_SECRET}"]
    api: {key: "${STRIPE_API_KEY}", url: "${STRIPE_URL}"}
    metadata: [sku]
plans:
  pro: [price_pro]
admin:
  tokens:
    - {name: admin, role: write, token: "${ADMIN_TOKEN}"}
    - {name: shop, role: shop, token: "${SHOP_TOKEN}"}
destinations:
  shop:
    url: http://127.0.0.1:3000/paystate
    secret: "${PAYSTATE_SECRET}"
    types: ["order.*"]
