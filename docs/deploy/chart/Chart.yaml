apiVersion: v2
name: paystate
description: Turns payment providers' webhooks into state, a ledger and facts, each booked once
type: application
version: 0.2.0
# The preStop sleep action, which an image with no shell needs.
kubeVersion: ">=1.30.0-0"
