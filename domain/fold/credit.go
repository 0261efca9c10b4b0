package fold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// credits are the credit notes that gave the payer credit in place of money, sorted by id.
type credits []input.Credit

// with adds a credit note. Once voided, a note stays so.
func (c credits) with(seen *input.Credit) credits {
	if seen == nil {
		return c
	}
	i, found := slices.BinarySearchFunc(c, seen.ID, func(held input.Credit, id string) int { return cmp.Compare(held.ID, id) })
	note := *seen
	if found {
		note.Amount, note.Voided = greater(note.Amount, c[i].Amount), note.Voided || c[i].Voided
	}
	c = withItem(c, i, found, note)
	return c[:min(len(c), fewItems)]
}

func (c credits) withAll(more credits) credits {
	for i := range more {
		c = c.with(&more[i])
	}
	return c
}

func (c credits) causes(currency string) []cause {
	var sum domain.Amount
	for _, note := range c {
		if !note.Voided {
			sum = sum.Add(note.Amount)
		}
	}
	if sum.IsZero() {
		return nil
	}
	detail := fmt.Sprintf("%s %s of this payment was credited to the customer's balance. No money went back, so the sale and its order "+
		"stand. Take the goods or the access back yourself if the credit was for those.", sum, currency)
	return []cause{{domain.ReviewCredited, sum.String(), detail, false}}
}
