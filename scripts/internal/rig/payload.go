package rig

import (
	"fmt"
	"time"
)

// Epoch is the provider's time for second 0 of the payloads here.
var Epoch = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

// KrokoCharge is a KrokoPay webhook about a charge in BRL, whose order reference is "order_" and its id.
// The event's id follows from the charge's and the second.
func KrokoCharge(id string, second int, status string, cents, refundedCents int64) []byte {
	event := map[string]string{"pending": "created", "partially_refunded": "refunded"}[status]
	if event == "" {
		event = status
	}
	return fmt.Appendf(nil, `{"id":"evt_%s_%d","object":"event","type":"charge.%s","created_at":%q,"data":{"object":`+
		`{"id":%q,"object":"charge","status":%q,"amount":%d,"amount_refunded":%d,"currency":"BRL","metadata":{"order_id":"order_%[1]s"}}}}`,
		id, second, event, Epoch.Add(time.Duration(second)*time.Second).Format(time.RFC3339), id, status, cents, refundedCents)
}
