package adaptertest

import (
	"fmt"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Transactions describes those that a reading is about or names beside its object, parted by semicolons:
// "p1 payment 100 USD fee=3.2 charge=p1 payout=po1".
func Transactions(r input.Reading) string {
	var lines []string
	for _, part := range append([]input.Reading{r}, r.Also...) {
		for _, s := range part.Snapshots {
			if part.Kind == domain.Transaction && s.Movement != nil {
				lines = append(lines, describeMovement(part.ObjectID, s))
			}
		}
	}
	return strings.Join(lines, "; ")
}

func describeMovement(id string, s input.Snapshot) string {
	m := s.Movement
	line := fmt.Sprintf("%s %s %s %s", id, m.Cause, m.Amount, s.Currency)
	if !m.Fee.IsZero() {
		line += " fee=" + m.Fee.String()
	}
	if !m.Tax.IsZero() {
		line += " tax=" + m.Tax.String()
	}
	if m.Original != nil {
		line += fmt.Sprintf(" from=%s %s", m.Original.Amount, m.Original.Currency)
	}
	if m.ChargeID != "" {
		line += " charge=" + m.ChargeID
	}
	if s.PayoutID != "" {
		line += " payout=" + s.PayoutID
	}
	return line
}
