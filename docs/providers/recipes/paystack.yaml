# Written from Paystack's samples, and not run against the live service. Its subscriptions and transfers are not read.
# If customers bear the fee, the amount includes it.
sources:
  paystack:
    provider: custom
    secrets: ["${PAYSTACK_WEBHOOK_SECRET}"]
    custom:
      signature: {header: Paystack-Signature, algorithm: sha512, prefix: "v1=*:", timestamp_prefix: t=, signed: "{timestamp}.{body}"}
      # If your deliveries have only X-Paystack-Signature, use this, with the account's secret key as the secret:
      # signature: {header: X-Paystack-Signature, algorithm: sha512}
      type: $.event
      time: [$.data.updated_at, $.data.paid_at]
      environment: $.data.domain
      charge:
        types: charge.success
        id: $.data.reference           # which is all that a refund names
        status: $.data.status
        statuses: {success: paid}
        amount: $.data.amount
        amount_unit: minor
        decimals: 2
        currency: $.data.currency
        fee: $.data.fees
        paid_at: $.data.paid_at
        order_ref: [$.data.metadata.order_id, $.data.reference]
        metadata: $.data.metadata
        customer_id: $.data.customer.customer_code
      refund:
        types: refund.processed        # the earlier events of a refund have no id for it
        id: [$.data.refund_reference, $.data.id]
        id_optional: true              # both can be null
        charge_id: $.data.transaction_reference
        amount: $.data.amount
        amount_unit: minor
        decimals: 2
        currency: $.data.currency
      dispute:
        types: charge.dispute.*
        id: $.data.id
        charge_id: $.data.transaction.reference
        status: [$.data.resolution, $.data.status]
        # Money that an accepted dispute costs is expected as a refund, so no status withholds any.
        statuses:
          {awaiting-merchant-feedback: open, awaiting-bank-feedback: open, pending: open,
           merchant-accepted: closed, auto-accepted: closed, declined: won, resolved: closed}
        withheld_only_if_lost: true
        amount: [$.data.refund_amount, $.data.transaction.amount]
        amount_unit: minor
        decimals: 2
        currency: [$.data.currency, $.data.transaction.currency]
        reason: $.data.category
        respond_by: $.data.dueAt
