# Prometheus alert rules. Each runbook is a heading in docs/operations.md.
# They assume the scrape job "paystate". Tune PaystateSourceSilent to your quietest hours.
# Each has a case in alerts.test.yaml: promtool test rules alerts.test.yaml
groups:
  - name: paystate
    rules:
      - alert: PaystateNotReady
        expr: up{job="paystate"} == 0 or paystate_ready == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot store webhooks"
          runbook: operations.md#deliveries-are-answered-503

      - alert: PaystateDeliveriesRefused
        expr: sum by (instance) (increase(paystate_webhooks_total{result=~"not_stored|overloaded"}[2m])) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} keeps answering 503"
          runbook: operations.md#deliveries-are-answered-503

      # Anyone can send a bad signature, so it takes a majority of a source's deliveries.
      - alert: PaystateSignatureFailures
        expr: >-
          sum by (source) (increase(paystate_webhooks_total{result=~"signature_.*|outside_tolerance"}[15m]))
          > sum by (source) (increase(paystate_webhooks_total{result=~"stored|repeated"}[15m])) + 2
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Most deliveries to {{ $labels.source }} fail their signature check"
          runbook: operations.md#signature-failures

      - alert: PaystateSourceSilent
        expr: time() - max by (source) (paystate_last_accepted_timestamp_seconds) > 6 * 3600
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.source }} has sent no webhook for six hours"
          runbook: operations.md#a-silent-source

      - alert: PaystateLag
        expr: paystate_lag_seconds > 30
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Events have waited {{ $value | humanizeDuration }} to reach the view of {{ $labels.instance }}"
          runbook: operations.md#lag

      - alert: PaystateProjectionStopped
        expr: paystate_projection_halted == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Projection has stopped on {{ $labels.instance }}"
          runbook: operations.md#projection-has-stopped

      - alert: PaystateDeliveriesStuck
        expr: max by (destination) (paystate_outbox_oldest_age_seconds) > 15 * 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "A fact has waited {{ $value | humanizeDuration }} for {{ $labels.destination }}"
          runbook: operations.md#stuck-or-dead-deliveries

      - alert: PaystateDeliveriesDead
        expr: max by (destination) (paystate_outbox_dead) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} deliveries to {{ $labels.destination }} are dead"
          runbook: operations.md#stuck-or-dead-deliveries

      - alert: PaystateFrequentFixes
        expr: max by (source) (increase(paystate_reconciliation_fixes_total[1h])) > 10
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Reconciliation keeps finding what the webhooks of {{ $labels.source }} missed"
          runbook: operations.md#frequent-reconciliation-fixes

      - alert: PaystateLookupsFail
        expr: >-
          max by (source) (increase(paystate_lookup_failures_total[30m]))
          > max by (source) (increase(paystate_lookups_total[30m])) / 2
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "Most lookups at {{ $labels.source }} fail"
          runbook: operations.md#lookups-fail

      # A key that may read payments and not the balance fails no lookup, and then no fee is booked.
      - alert: PaystateReconciliationFailing
        expr: max by (source) (paystate_reconciliation_failing) == 1 or max by (source) (paystate_api_key_denied) == 1
        for: 2h
        labels: {severity: ticket}
        annotations:
          summary: "Lookups or the list of transactions at {{ $labels.source }} have failed for two hours"
          runbook: operations.md#lookups-fail

      - alert: PaystateUnreadableEvents
        expr: max by (source) (delta(paystate_events{outcome="unreadable"}[6h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.source }} has sent events that cannot be read, and so are not booked"
          runbook: operations.md#unreadable-events

      - alert: PaystateStoreFilling
        expr: >-
          paystate_store_bytes > 0.8 * paystate_store_limit_bytes
          or predict_linear(paystate_store_bytes[6h], 7 * 86400) > paystate_store_limit_bytes
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "The store is over 80% full, or will be full within a week"
          runbook: operations.md#the-store-is-filling

      - alert: PaystateSyncNotConfirmed
        expr: paystate_sync_confirmed == 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} cannot confirm that NATS syncs every write"
          runbook: operations.md#syncing-is-not-confirmed

      # A node that is no longer discovered leaves no series behind, not even up.
      - alert: PaystateGone
        expr: absent(paystate_ready)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "No paystate node reports metrics"
          runbook: operations.md#no-node-reports

      # This also covers a node whose other series are missing because its view cannot be read.
      - alert: PaystateUnwell
        expr: paystate_healthy == 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "The status of {{ $labels.instance }} has listed a problem for an hour"
          runbook: operations.md#runbooks

      - alert: PaystateReviewWaiting
        expr: max(paystate_oldest_review_age_seconds) > 86400
        labels: {severity: ticket}
        annotations:
          summary: "A review has waited {{ $value | humanizeDuration }} for a person"
          runbook: operations.md#a-review-has-waited-a-day

      # A charge stays given up, so this fires for a day after each rise.
      - alert: PaystateLookupsGivenUp
        expr: >-
          max by (source) (paystate_reconciliation_given_up) > 0
          unless max by (source) (paystate_reconciliation_given_up)
          <= max by (source) (max_over_time(paystate_reconciliation_given_up[1h] offset 1d))
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Reconciliation has given up on {{ $value }} charges of {{ $labels.source }}"
          runbook: operations.md#lookups-were-given-up

      - alert: PaystateJobFailing
        expr: max by (kind, source) (paystate_job_failed{kind!="verify"}) == 1
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "The scheduled {{ $labels.kind }} {{ $labels.source }} keeps failing"
          runbook: operations.md#a-job-fails-or-is-overdue

      - alert: PaystateVerifyFailed
        expr: max(paystate_job_failed{kind="verify"}) == 1
        labels: {severity: page}
        annotations:
          summary: "The scheduled verify found differences, or could not compare"
          runbook: operations.md#a-job-fails-or-is-overdue

      - alert: PaystateJobOverdue
        expr: time() > max by (kind, source) (paystate_job_deadline_timestamp_seconds)
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "The scheduled {{ $labels.kind }} {{ $labels.source }} has not succeeded for twice its interval"
          runbook: operations.md#a-job-fails-or-is-overdue

      # Silence this if you take backups by other means.
      - alert: PaystateNoBackups
        expr: max(paystate_ready) == 1 unless on () paystate_job_last_success_timestamp_seconds{kind="backup"}
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "No backup is scheduled"
          runbook: backups.md

      - alert: PaystateConfigRefused
        expr: paystate_config_refused == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} refused a change to its configuration, and may not start again"
          runbook: operations.md#a-change-to-the-configuration-was-refused

      - alert: PaystateRestartNeeded
        expr: paystate_config_needs_restart == 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "A change to the configuration of {{ $labels.instance }} waits for a restart"
          runbook: operations.md#a-change-to-the-configuration-was-refused

      - alert: PaystateCertificateExpiring
        expr: paystate_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "The certificate of {{ $labels.key }} on {{ $labels.instance }} expires within a week"
          runbook: operations.md#a-certificate-is-expiring

      - alert: PaystateDiskFilling
        expr: paystate_disk_free_bytes < 0.15 * paystate_disk_bytes
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The disk of {{ $labels.instance }} is over 85% full"
          runbook: operations.md#the-store-is-filling

      # Bits are put right as a node starts, so the counter begins above 0.
      - alert: PaystateBitsFlipped
        expr: paystate_corrected_bits_total > 0
        labels: {severity: ticket}
        annotations:
          summary: "The disk of {{ $labels.instance }} has changed stored bytes"
          runbook: operations.md#the-store-is-damaged

      - alert: PaystateClockWasAhead
        expr: max(paystate_booking_time_ahead_seconds) > 300
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Entries are being booked {{ $value | humanizeDuration }} in the future"
          runbook: operations.md#the-clock-was-ahead

      # A quiet source with a wrong secret has too few deliveries for PaystateSignatureFailures.
      - alert: PaystateSourceRefusing
        expr: max by (source) (paystate_source_refusing) == 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.source }} refused its latest delivery, and has accepted none for an hour"
          runbook: operations.md#signature-failures

      - alert: PaystateMirrorBehind
        expr: min(paystate_mirror_lag_seconds) > 15 * 60
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "The mirror in PostgreSQL is {{ $value | humanizeDuration }} behind"
          runbook: operations.md#the-mirror-is-behind

      - alert: PaystateUnexplainedMoney
        expr: max by (source) (paystate_unexplained_objects) > 0 or min by (source) (paystate_tie_out_failing) == 1
        for: 2h
        labels: {severity: ticket}
        annotations:
          summary: "The books of {{ $labels.source }} do not tie to the provider's transactions"
          runbook: operations.md#the-books-do-not-tie-out

      - alert: PaystateBodiesOverdue
        expr: min(paystate_expiry_failing) == 1 or min(paystate_expiry_lag_seconds) > 86400 or max(paystate_late_erasures) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "Bodies that should have expired or been erased are still stored"
          runbook: operations.md#bodies-are-not-going

      - alert: PaystateUnreadableBodiesExpire
        expr: max(paystate_unreadable_bodies) > 0
        for: 6h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} unreadable events can never be booked once their bodies expire"
          runbook: operations.md#bodies-are-not-going

      - alert: PaystateRestoreUnfinished
        expr: max(paystate_restore_unfinished) == 1
        for: 15m
        labels: {severity: page}
        annotations:
          summary: "Orders are held until somebody runs paystate restore --finish"
          runbook: operations.md#orders-are-held

      # The other holds are meant, or lift by themselves. An order can stay held, so this fires for a day after each rise.
      - alert: PaystateOrdersHeld
        expr: >-
          max by (reason) (paystate_held_orders{environment="live", reason=~"already_shipped|short_of_price"}) > 0
          unless max by (reason) (paystate_held_orders{environment="live", reason=~"already_shipped|short_of_price"})
          <= max by (reason) (min_over_time(paystate_held_orders{environment="live", reason=~"already_shipped|short_of_price"}[1h] offset 1d))
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} paid orders are held as {{ $labels.reason }}"
          runbook: operations.md#orders-are-held

      - alert: PaystateRiskReviewWaiting
        expr: max(paystate_held_orders{environment="live", reason="risk_review"}) > 0
        for: 24h
        labels: {severity: ticket}
        annotations:
          summary: "Orders have waited for the provider's fraud review for a day"
          runbook: operations.md#orders-are-held

      # This too fires for a day after each rise.
      - alert: PaystatePaymentsUnreferenced
        expr: >-
          max by (source) (paystate_unreferenced_payments) > 0
          unless max by (source) (paystate_unreferenced_payments)
          <= max by (source) (min_over_time(paystate_unreferenced_payments[1h] offset 1d))
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} payments at {{ $labels.source }} have no order reference, and ship nothing"
          runbook: operations.md#payments-ship-nothing

      - alert: PaystateSubscriptionsSilent
        expr: max by (source) (paystate_silent_subscriptions) > 0
        for: 6h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} subscriptions at {{ $labels.source }} give access past their period, with no news"
          runbook: operations.md#a-subscription-has-no-news

      - alert: PaystatePayoutMissing
        expr: max by (source) (paystate_missing_payouts) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} payouts of {{ $labels.source }} are on no bank statement"
          runbook: operations.md#a-payout-has-not-arrived

      - alert: PaystateBackupBehind
        expr: min(paystate_backup_lag_seconds) > 60
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "An event has waited {{ $value | humanizeDuration }} to be copied to the backup"
          runbook: operations.md#the-backup-is-behind

      - alert: PaystateOtherStoresBackups
        expr: max(paystate_backup_other_store) == 1
        labels: {severity: page}
        annotations:
          summary: "The backups are another store's, so this one may have started on an empty disk"
          runbook: operations.md#the-backup-is-behind
