# Prometheus alert rules. Each runbook is a heading in docs/runbooks.md.
# They assume the scrape job "paystate". Tune PaystateSourceSilent to your quietest hours.
groups:
  - name: paystate
    rules:
      - alert: PaystateNotReady
        expr: up{job="paystate"} == 0 or paystate_ready == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot store webhooks"
          runbook: runbooks.md#deliveries-are-answered-503

      - alert: PaystateDeliveriesRefused
        expr: sum by (instance) (increase(paystate_webhooks_total{result=~"not_stored|overloaded"}[2m])) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} keeps answering 503"
          runbook: runbooks.md#deliveries-are-answered-503

      # Anyone can send a bad signature, so it takes a majority of a source's deliveries.
      - alert: PaystateSignatureFailures
        expr: >-
          sum by (source) (increase(paystate_webhooks_total{result=~"signature_.*|outside_tolerance"}[15m]))
          > sum by (source) (increase(paystate_webhooks_total{result=~"stored|repeated"}[15m])) + 2
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Most deliveries to {{ $labels.source }} fail their signature check"
          runbook: runbooks.md#signature-failures

      - alert: PaystateSourceSilent
        expr: time() - max by (source) (paystate_last_accepted_timestamp_seconds) > 6 * 3600
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.source }} has sent no webhook for six hours"
          runbook: runbooks.md#a-silent-source

      - alert: PaystateLag
        expr: paystate_lag_seconds > 30
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Events have waited {{ $value | humanizeDuration }} to reach the view of {{ $labels.instance }}"
          runbook: runbooks.md#lag

      - alert: PaystateProjectionStopped
        expr: paystate_projection_halted == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Projection has stopped on {{ $labels.instance }}"
          runbook: runbooks.md#projection-has-stopped

      - alert: PaystateDeliveriesStuck
        expr: max by (destination) (paystate_outbox_oldest_age_seconds) > 15 * 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "A fact has waited {{ $value | humanizeDuration }} for {{ $labels.destination }}"
          runbook: runbooks.md#stuck-or-dead-deliveries

      - alert: PaystateDeliveriesDead
        expr: max by (destination) (paystate_outbox_dead) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} deliveries to {{ $labels.destination }} are dead"
          runbook: runbooks.md#stuck-or-dead-deliveries

      - alert: PaystateFrequentFixes
        expr: max by (source) (increase(paystate_reconciliation_fixes_total[1h])) > 10
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Reconciliation keeps finding what the webhooks of {{ $labels.source }} missed"
          runbook: runbooks.md#frequent-reconciliation-fixes

      - alert: PaystateLookupsFail
        expr: >-
          max by (source) (increase(paystate_lookup_failures_total[30m]))
          > max by (source) (increase(paystate_lookups_total[30m])) / 2
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "Most lookups at {{ $labels.source }} fail"
          runbook: runbooks.md#lookups-fail

      - alert: PaystateUnreadableEvents
        expr: max by (source) (delta(paystate_events{outcome="unreadable"}[6h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.source }} has sent events that cannot be read, and so are not booked"
          runbook: runbooks.md#unreadable-events

      - alert: PaystateStoreFilling
        expr: >-
          paystate_store_bytes > 0.8 * paystate_store_limit_bytes
          or predict_linear(paystate_store_bytes[6h], 7 * 86400) > paystate_store_limit_bytes
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "The store is over 80% full, or will be full within a week"
          runbook: runbooks.md#the-store-is-filling

      - alert: PaystateSyncNotConfirmed
        expr: paystate_sync_confirmed == 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} cannot confirm that NATS syncs every write"
          runbook: runbooks.md#syncing-is-not-confirmed
