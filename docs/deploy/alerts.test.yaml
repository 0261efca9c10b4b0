# Each alert is quiet at one time, and fires at a later one. A value of a series stands for one minute.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'paystate_ready{instance="a"}', values: 1x9 0x20}
    promql_expr_test:
      - {eval_time: 11m, expr: 'count(ALERTS{alertname="PaystateNotReady", alertstate="firing"})', exp_samples: []}
      - {eval_time: 13m, expr: 'count(ALERTS{alertname="PaystateNotReady", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_webhooks_total{instance="a", result="not_stored"}', values: 0 1x19 2+1x20}
    promql_expr_test:
      - {eval_time: 19m, expr: 'count(ALERTS{alertname="PaystateDeliveriesRefused", alertstate="firing"})', exp_samples: []}
      - {eval_time: 30m, expr: 'count(ALERTS{alertname="PaystateDeliveriesRefused", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_webhooks_total{source="shop", result="stored"}', values: 0+10x30 300x40}
      - {series: 'paystate_webhooks_total{source="shop", result="signature_wrong"}', values: 0+1x70}
    promql_expr_test:
      - {eval_time: 35m, expr: 'count(ALERTS{alertname="PaystateSignatureFailures", alertstate="firing"})', exp_samples: []}
      - {eval_time: 60m, expr: 'count(ALERTS{alertname="PaystateSignatureFailures", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_last_accepted_timestamp_seconds{source="shop"}', values: 0x420}
    promql_expr_test:
      - {eval_time: 5h, expr: 'count(ALERTS{alertname="PaystateSourceSilent", alertstate="firing"})', exp_samples: []}
      - {eval_time: 7h, expr: 'count(ALERTS{alertname="PaystateSourceSilent", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_lag_seconds{instance="a"}', values: 60 0x9 60x10}
    promql_expr_test:
      - {eval_time: 9m, expr: 'count(ALERTS{alertname="PaystateLag", alertstate="firing"})', exp_samples: []}
      - {eval_time: 15m, expr: 'count(ALERTS{alertname="PaystateLag", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_projection_halted{instance="a"}', values: 0x9 1x10}
    promql_expr_test:
      - {eval_time: 9m, expr: 'count(ALERTS{alertname="PaystateProjectionStopped", alertstate="firing"})', exp_samples: []}
      - {eval_time: 12m, expr: 'count(ALERTS{alertname="PaystateProjectionStopped", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_outbox_oldest_age_seconds{destination="orders"}', values: 0+60x30}
    promql_expr_test:
      - {eval_time: 15m, expr: 'count(ALERTS{alertname="PaystateDeliveriesStuck", alertstate="firing"})', exp_samples: []}
      - {eval_time: 20m, expr: 'count(ALERTS{alertname="PaystateDeliveriesStuck", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_outbox_dead{destination="orders"}', values: 0x9 1x5}
    promql_expr_test:
      - {eval_time: 9m, expr: 'count(ALERTS{alertname="PaystateDeliveriesDead", alertstate="firing"})', exp_samples: []}
      - {eval_time: 10m, expr: 'count(ALERTS{alertname="PaystateDeliveriesDead", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_reconciliation_fixes_total{source="shop"}', values: 0 3x29 4+1x40}
    promql_expr_test:
      - {eval_time: 30m, expr: 'count(ALERTS{alertname="PaystateFrequentFixes", alertstate="firing"})', exp_samples: []}
      - {eval_time: 60m, expr: 'count(ALERTS{alertname="PaystateFrequentFixes", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_lookups_total{source="shop"}', values: 0+10x130}
      - {series: 'paystate_lookup_failures_total{source="shop"}', values: 0+1x60 70+10x70}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count(ALERTS{alertname="PaystateLookupsFail", alertstate="firing"})', exp_samples: []}
      - {eval_time: 120m, expr: 'count(ALERTS{alertname="PaystateLookupsFail", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_events{source="shop", outcome="unreadable"}', values: 2x9 3x5}
    promql_expr_test:
      - {eval_time: 9m, expr: 'count(ALERTS{alertname="PaystateUnreadableEvents", alertstate="firing"})', exp_samples: []}
      - {eval_time: 12m, expr: 'count(ALERTS{alertname="PaystateUnreadableEvents", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_store_bytes{instance="a"}', values: 50x59 85x40}
      - {series: 'paystate_store_limit_bytes{instance="a"}', values: 100x100}
    promql_expr_test:
      - {eval_time: 59m, expr: 'count(ALERTS{alertname="PaystateStoreFilling", alertstate="firing"})', exp_samples: []}
      - {eval_time: 95m, expr: 'count(ALERTS{alertname="PaystateStoreFilling", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_sync_confirmed{instance="a"}', values: 0x40}
    promql_expr_test:
      - {eval_time: 29m, expr: 'count(ALERTS{alertname="PaystateSyncNotConfirmed", alertstate="firing"})', exp_samples: []}
      - {eval_time: 31m, expr: 'count(ALERTS{alertname="PaystateSyncNotConfirmed", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_ready{instance="a"}', values: 1x4 stale}
      - {series: 'paystate_ready{instance="b"}', values: 1x14 stale}
    promql_expr_test:
      - {eval_time: 14m, expr: 'count(ALERTS{alertname="PaystateGone", alertstate="firing"})', exp_samples: []}
      - {eval_time: 18m, expr: 'count(ALERTS{alertname="PaystateGone", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_healthy{instance="a"}', values: 0x70}
    promql_expr_test:
      - {eval_time: 59m, expr: 'count(ALERTS{alertname="PaystateUnwell", alertstate="firing"})', exp_samples: []}
      - {eval_time: 61m, expr: 'count(ALERTS{alertname="PaystateUnwell", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_oldest_review_age_seconds{instance="a"}', values: 85800+60x20}
    promql_expr_test:
      - {eval_time: 9m, expr: 'count(ALERTS{alertname="PaystateReviewWaiting", alertstate="firing"})', exp_samples: []}
      - {eval_time: 11m, expr: 'count(ALERTS{alertname="PaystateReviewWaiting", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_reconciliation_given_up{source="shop"}', values: 2x1499 3x30}
    promql_expr_test:
      - {eval_time: 1499m, expr: 'count(ALERTS{alertname="PaystateLookupsGivenUp", alertstate="firing"})', exp_samples: []}
      - {eval_time: 1515m, expr: 'count(ALERTS{alertname="PaystateLookupsGivenUp", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_job_failed{kind="backup"}', values: 1x5 0x34 1x40}
    promql_expr_test:
      - {eval_time: 39m, expr: 'count(ALERTS{alertname="PaystateJobFailing", alertstate="firing"})', exp_samples: []}
      - {eval_time: 75m, expr: 'count(ALERTS{alertname="PaystateJobFailing", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_job_failed{kind="verify"}', values: 0x9 1x5}
      - {series: 'paystate_job_failed{kind="backup"}', values: 1x15}
    promql_expr_test:
      - {eval_time: 9m, expr: 'count(ALERTS{alertname="PaystateVerifyFailed", alertstate="firing"})', exp_samples: []}
      - {eval_time: 10m, expr: 'count(ALERTS{alertname="PaystateVerifyFailed", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_job_deadline_timestamp_seconds{kind="backup"}', values: 600x4 3600x80}
    promql_expr_test:
      - {eval_time: 59m, expr: 'count(ALERTS{alertname="PaystateJobOverdue", alertstate="firing"})', exp_samples: []}
      - {eval_time: 75m, expr: 'count(ALERTS{alertname="PaystateJobOverdue", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_ready{instance="a"}', values: 1x140}
      - {series: 'paystate_job_last_success_timestamp_seconds{kind="backup"}', values: 0x69 stale}
    promql_expr_test:
      - {eval_time: 69m, expr: 'count(ALERTS{alertname="PaystateNoBackups", alertstate="firing"})', exp_samples: []}
      - {eval_time: 135m, expr: 'count(ALERTS{alertname="PaystateNoBackups", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_config_refused{instance="a"}', values: 1 1 0x7 1x10}
    promql_expr_test:
      - {eval_time: 9m, expr: 'count(ALERTS{alertname="PaystateConfigRefused", alertstate="firing"})', exp_samples: []}
      - {eval_time: 16m, expr: 'count(ALERTS{alertname="PaystateConfigRefused", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_config_needs_restart{instance="a"}', values: 1x70}
    promql_expr_test:
      - {eval_time: 59m, expr: 'count(ALERTS{alertname="PaystateRestartNeeded", alertstate="firing"})', exp_samples: []}
      - {eval_time: 61m, expr: 'count(ALERTS{alertname="PaystateRestartNeeded", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_certificate_expiry_timestamp_seconds{instance="a", key="tls"}', values: 606000x40}
    promql_expr_test:
      - {eval_time: 19m, expr: 'count(ALERTS{alertname="PaystateCertificateExpiring", alertstate="firing"})', exp_samples: []}
      - {eval_time: 35m, expr: 'count(ALERTS{alertname="PaystateCertificateExpiring", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_disk_free_bytes{instance="a"}', values: 50x19 10x20}
      - {series: 'paystate_disk_bytes{instance="a"}', values: 100x40}
    promql_expr_test:
      - {eval_time: 19m, expr: 'count(ALERTS{alertname="PaystateDiskFilling", alertstate="firing"})', exp_samples: []}
      - {eval_time: 36m, expr: 'count(ALERTS{alertname="PaystateDiskFilling", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_corrected_bits_total{instance="a"}', values: 0x4 1x5}
    promql_expr_test:
      - {eval_time: 4m, expr: 'count(ALERTS{alertname="PaystateBitsFlipped", alertstate="firing"})', exp_samples: []}
      - {eval_time: 5m, expr: 'count(ALERTS{alertname="PaystateBitsFlipped", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_booking_time_ahead_seconds{instance="a"}', values: 20x9 3600x10}
    promql_expr_test:
      - {eval_time: 9m, expr: 'count(ALERTS{alertname="PaystateClockWasAhead", alertstate="firing"})', exp_samples: []}
      - {eval_time: 16m, expr: 'count(ALERTS{alertname="PaystateClockWasAhead", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_source_refusing{source="shop"}', values: 1x5 0 1x70}
    promql_expr_test:
      - {eval_time: 61m, expr: 'count(ALERTS{alertname="PaystateSourceRefusing", alertstate="firing"})', exp_samples: []}
      - {eval_time: 70m, expr: 'count(ALERTS{alertname="PaystateSourceRefusing", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_mirror_lag_seconds{instance="a"}', values: 0+60x30}
    promql_expr_test:
      - {eval_time: 15m, expr: 'count(ALERTS{alertname="PaystateMirrorBehind", alertstate="firing"})', exp_samples: []}
      - {eval_time: 22m, expr: 'count(ALERTS{alertname="PaystateMirrorBehind", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_unexplained_objects{source="shop"}', values: NaN 0x8 1x140}
    promql_expr_test:
      - {eval_time: 2h, expr: 'count(ALERTS{alertname="PaystateUnexplainedMoney", alertstate="firing"})', exp_samples: []}
      - {eval_time: 140m, expr: 'count(ALERTS{alertname="PaystateUnexplainedMoney", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_reconciliation_failing{source="shop"}', values: 1x5 0 1x130}
    promql_expr_test:
      - {eval_time: 121m, expr: 'count(ALERTS{alertname="PaystateReconciliationFailing", alertstate="firing"})', exp_samples: []}
      - {eval_time: 130m, expr: 'count(ALERTS{alertname="PaystateReconciliationFailing", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_expiry_failing{instance="a"}', values: 0x9 1x70}
    promql_expr_test:
      - {eval_time: 65m, expr: 'count(ALERTS{alertname="PaystateBodiesOverdue", alertstate="firing"})', exp_samples: []}
      - {eval_time: 75m, expr: 'count(ALERTS{alertname="PaystateBodiesOverdue", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_expiry_lag_seconds{instance="a"}', values: 3600x9 90000x70}
    promql_expr_test:
      - {eval_time: 65m, expr: 'count(ALERTS{alertname="PaystateBodiesOverdue", alertstate="firing"})', exp_samples: []}
      - {eval_time: 75m, expr: 'count(ALERTS{alertname="PaystateBodiesOverdue", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_late_erasures{instance="a"}', values: 0x9 1x70}
    promql_expr_test:
      - {eval_time: 65m, expr: 'count(ALERTS{alertname="PaystateBodiesOverdue", alertstate="firing"})', exp_samples: []}
      - {eval_time: 75m, expr: 'count(ALERTS{alertname="PaystateBodiesOverdue", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_unreadable_bodies{instance="a"}', values: 0x9 2x370}
    promql_expr_test:
      - {eval_time: 365m, expr: 'count(ALERTS{alertname="PaystateUnreadableBodiesExpire", alertstate="firing"})', exp_samples: []}
      - {eval_time: 375m, expr: 'count(ALERTS{alertname="PaystateUnreadableBodiesExpire", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_reconciliation_failing{source="shop"}', values: 0x140}
      - {series: 'paystate_api_key_denied{source="shop"}', values: 0x9 1x130}
    promql_expr_test:
      - {eval_time: 2h, expr: 'count(ALERTS{alertname="PaystateReconciliationFailing", alertstate="firing"})', exp_samples: []}
      - {eval_time: 135m, expr: 'count(ALERTS{alertname="PaystateReconciliationFailing", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_restore_unfinished{instance="a"}', values: 0x9 1x20}
    promql_expr_test:
      - {eval_time: 20m, expr: 'count(ALERTS{alertname="PaystateRestoreUnfinished", alertstate="firing"})', exp_samples: []}
      - {eval_time: 28m, expr: 'count(ALERTS{alertname="PaystateRestoreUnfinished", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_held_orders{environment="live", reason="before_start"}', values: 5x1600}
      - {series: 'paystate_held_orders{environment="live", reason="already_shipped"}', values: 0x29 1x1570}
    promql_expr_test:
      - {eval_time: 29m, expr: 'count(ALERTS{alertname="PaystateOrdersHeld", alertstate="firing"})', exp_samples: []}
      - {eval_time: 1590m, expr: 'count(ALERTS{alertname="PaystateOrdersHeld", alertstate="firing"})', exp_samples: []}
      - {eval_time: 45m, expr: 'count(ALERTS{alertname="PaystateOrdersHeld", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_held_orders{environment="live", reason="risk_review"}', values: 1x1450}
    promql_expr_test:
      - {eval_time: 23h, expr: 'count(ALERTS{alertname="PaystateRiskReviewWaiting", alertstate="firing"})', exp_samples: []}
      - {eval_time: 1445m, expr: 'count(ALERTS{alertname="PaystateRiskReviewWaiting", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_unreferenced_payments{source="shop"}', values: 0x29 2x30}
    promql_expr_test:
      - {eval_time: 29m, expr: 'count(ALERTS{alertname="PaystatePaymentsUnreferenced", alertstate="firing"})', exp_samples: []}
      - {eval_time: 45m, expr: 'count(ALERTS{alertname="PaystatePaymentsUnreferenced", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_silent_subscriptions{source="shop"}', values: 0x9 1x370}
    promql_expr_test:
      - {eval_time: 365m, expr: 'count(ALERTS{alertname="PaystateSubscriptionsSilent", alertstate="firing"})', exp_samples: []}
      - {eval_time: 375m, expr: 'count(ALERTS{alertname="PaystateSubscriptionsSilent", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_missing_payouts{source="shop"}', values: 0x9 1x70}
    promql_expr_test:
      - {eval_time: 65m, expr: 'count(ALERTS{alertname="PaystatePayoutMissing", alertstate="firing"})', exp_samples: []}
      - {eval_time: 75m, expr: 'count(ALERTS{alertname="PaystatePayoutMissing", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_backup_lag_seconds{instance="a"}', values: 1x9 90+60x10}
    promql_expr_test:
      - {eval_time: 12m, expr: 'count(ALERTS{alertname="PaystateBackupBehind", alertstate="firing"})', exp_samples: []}
      - {eval_time: 18m, expr: 'count(ALERTS{alertname="PaystateBackupBehind", alertstate="firing"})', exp_samples: [{value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'paystate_backup_other_store{instance="a"}', values: 0x9 1x5}
    promql_expr_test:
      - {eval_time: 9m, expr: 'count(ALERTS{alertname="PaystateOtherStoresBackups", alertstate="firing"})', exp_samples: []}
      - {eval_time: 11m, expr: 'count(ALERTS{alertname="PaystateOtherStoresBackups", alertstate="firing"})', exp_samples: [{value: 1}]}
