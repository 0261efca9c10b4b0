package payload

import (
	"fmt"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// UnreadFee stands in for the transactions of an object whose fee or conversion cannot be read. The payment still counts,
// and a review names the cause. It has an id of its own and moves nothing, so it never replaces figures that were read.
func UnreadFee(id, currency string, of input.Movement, cause error) []input.Reading {
	reading := Transaction(id+":unread_fee", currency, input.Movement{Cause: domain.ByFee, Category: "fee", ChargeID: of.ChargeID, At: of.At})
	reading.Snapshots[0].Concern = &input.Concern{Reason: domain.ReviewAmountMissing, About: fmt.Sprintf(
		"A fee or a conversion cannot be read (%.90s). Unless a later event has booked it, book it as a manual entry.", cause.Error())}
	return []input.Reading{reading}
}
