# Pass order_id and user_id in the checkout's custom data, and choose the events order_* and subscription_*.
# Written from Lemon Squeezy's libraries, and not run against the live service. Its webhooks do not give its fee.
sources:
  lemonsqueezy:
    provider: custom
    secrets: ["${LEMONSQUEEZY_WEBHOOK_SECRET}"]
    custom:
      signature: {header: X-Signature}
      type: $.meta.event_name
      time: $.data.attributes.updated_at
      environment: $.data.attributes.test_mode
      environments: {true: test, false: live}
      charge:
        - &payment
          when: {$.data.type: orders}
          id: $.data.attributes.identifier   # since an order and an invoice may have the same number
          status: $.data.attributes.status
          # You keep nothing of a fraudulent order, so it is read as refunded.
          statuses:
            {pending: pending, failed: failed, void: canceled, paid: paid, partial_refund: partially_refunded, refunded: refunded,
             fraudulent: refunded}
          payment_may_follow: true
          amount: $.data.attributes.total
          amount_unit: minor
          decimals: 2
          round_amounts: true                # a total can be 1859.76 cents
          currency: $.data.attributes.currency
          subtotal: $.data.attributes.subtotal
          tax: $.data.attributes.tax
          refunded: $.data.attributes.refunded_amount
          metadata: $.meta.custom_data
          customer_id: $.data.attributes.customer_id
        - <<: *payment
          # A subscription's first invoice is the same money as its order.
          when: {$.data.type: subscription-invoices, $.data.attributes.billing_reason: [renewal, updated]}
          id: $.data.id
          subscription_id: $.data.attributes.subscription_id
          recurring: true
      subscription:
        - when: {$.data.type: subscriptions}
          id: $.data.id
          # A pause in the mode free gives the service for nothing. In the mode void it stops the service.
          status: ["$.data[?@.status=='paused'].pause.mode", $.data.attributes.status]
          # A cancelled subscription lasts until ends_at, and can be resumed until then.
          statuses:
            {on_trial: trialing, active: active, free: active, void: paused, paused: paused, past_due: past_due, unpaid: unpaid,
             cancelled: active, expired: canceled}
          metadata: $.meta.custom_data
          customer_id: $.data.attributes.customer_id
          price: $.data.attributes.variant_id
          quantity: $.data.attributes.first_subscription_item.quantity
          period_end: $.data.attributes.renews_at
          trial_end: $.data.attributes.trial_ends_at
          started_at: $.data.attributes.created_at
          cancel_at: $.data.attributes.ends_at
        - types: subscription_payment_success
          when: {$.data.attributes.billing_reason: renewal}
          id: $.data.attributes.subscription_id
          renewal: $.data.id
        - types: subscription_payment_failed
          id: $.data.attributes.subscription_id
          failed_payment: $.data.attributes.updated_at
