package fold

import (
	"cmp"

	"github.com/bojanz/currency"

	"github.com/paystate/paystate/domain"
)

// taxes are the tax in a sale, and the parts of it that have gone back.
type taxes struct {
	known                            bool
	collected, refunded, chargedBack domain.Amount
}

// decimalsOf is the number of decimals to which a share is rounded. A currency outside ISO 4217 is a crypto asset.
func decimalsOf(code string) uint8 {
	if digits, known := currency.GetDigits(code); known {
		return digits
	}
	return 8
}

// shareOf is the part of a tax that falls on a part of the amount. It is not rounded if that is the whole amount.
func shareOf(tax, part, whole domain.Amount, code string) domain.Amount {
	if part.Cmp(whole) >= 0 && !whole.IsZero() {
		return tax
	}
	return lesser(tax, tax.Share(part, whole, decimalsOf(code)))
}

func (c *charge) taxes(f figures, t takings) (x taxes) {
	tax, whole := c.Tax.in(f.currency), f.amount
	if l := c.Link; tax == nil && l != nil {
		tax, whole = l.Tax.in(f.currency), cmp.Or(l.Total.in(f.currency), f.amount)
	}
	if tax == nil || whole == nil {
		return x
	}
	x.known, x.collected = true, lesser(shareOf(*tax, t.sale, *whole, f.currency), t.sale)

	// Refunds with a tax of their own count for that. The rest have their share.
	stated, rest := domain.Amount{}, t.saleRefunded()
	for _, item := range cmp.Or(c.Refunds, &refunds{}).Items {
		if item.FailedAt == nil && item.Tax != nil {
			stated, rest = stated.Add(*item.Tax), excess(rest, item.Amount)
		}
	}
	x.refunded = lesser(stated.Add(shareOf(x.collected, rest, t.sale, f.currency)), lesser(x.collected, t.saleRefunded()))

	for _, d := range c.Disputes {
		if d.Tax != nil {
			x.chargedBack = x.chargedBack.Add(shareOf(*d.Tax, d.taken(), d.Amount, f.currency))
		}
	}
	x.chargedBack = lesser(x.chargedBack, lesser(x.collected.Sub(x.refunded), t.saleWithheld()))
	return x
}
