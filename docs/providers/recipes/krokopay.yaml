# KrokoPay as a mapping. It has an adapter of its own, which can also ask its API.
sources:
  krokopay:
    provider: custom
    secrets: ["${KROKOPAY_WEBHOOK_SECRET}"]
    custom:
      signature: {header: KrokoPay-Signature, prefix: v1=, timestamp_prefix: t=, signed: "{timestamp}.{body}"}
      event_id: $.id
      type: $.type
      time: $.created_at
      charge:
        types: charge.*
        id: $.data.object.id
        status: $.data.object.status   # its statuses are ours, so there is no table
        amount: $.data.object.amount
        amount_optional: true          # its test payload has none
        amount_unit: minor
        currency: $.data.object.currency
        refunded: $.data.object.amount_refunded
        metadata: $.data.object.metadata
      subscription:
        - types: subscription.*
          id: $.data.object.id
          status: [$.data.object.status, $.type]
          statuses:
            {incomplete: incomplete, trialing: trialing, active: active, past_due: past_due, unpaid: unpaid, paused: paused,
             canceled: canceled, subscription.created: active, subscription.renewed: active, subscription.resumed: active,
             subscription.past_due: past_due, subscription.paused: paused, subscription.canceled: canceled}
          amount: $.data.object.amount
          amount_unit: minor
          currency: $.data.object.currency
          metadata: $.data.object.metadata
        - types: subscription.renewed
          id: $.data.object.id
          renewal: $.created_at
      payout:
        types: payout.*
        id: $.data.object.id
        status: [$.data.object.status, $.type]
        statuses: {requested: requested, paid: paid, failed: failed, canceled: canceled, payout.requested: requested, payout.paid: paid}
        amount: $.data.object.amount
        amount_optional: true
        amount_unit: minor
        currency: $.data.object.currency
