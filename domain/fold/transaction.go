package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// transaction is what is known of one movement of a provider's balance, or one manual entry.
type transaction struct {
	common
	Movement *movement      `json:"movement,omitempty"`
	Original *price         `json:"original,omitempty"`
	Charge   *claim[string] `json:"charge,omitempty"`
	Payout   *claim[string] `json:"payout,omitempty"`
	Manual   *manualEntry   `json:"manual,omitempty"`
}

// movement is the newest figures of a Movement.
type movement struct {
	Cause    domain.Cause  `json:"cause"`
	Category string        `json:"category,omitempty"`
	Currency string        `json:"currency"`
	Amount   domain.Amount `json:"amount"`
	Fee      domain.Amount `json:"fee"`
	Tax      domain.Amount `json:"tax"`
	MovedAt  instant       `json:"moved_at,omitempty"`
	At       instant       `json:"at,omitempty"`
	Refund   string        `json:"refund,omitempty"`
	Dispute  string        `json:"dispute,omitempty"`
	// InPayout says that the figures are those of a payout's own line, which are final.
	InPayout bool `json:"in_payout,omitempty"`
}

type manualEntry struct {
	Booking    booking `json:"booking"`
	By         string  `json:"by"`
	Note       string  `json:"note"`
	OccurredAt instant `json:"occurred_at"`
	ObjectID   string  `json:"object_id,omitempty"`
	Opening    bool    `json:"opening,omitempty"`
}

// show fills in a manual entry's object. Its net is what it adds to the account provider.
func (e *manualEntry) show(o *domain.Object) {
	o.Category, o.By, o.Note, o.OccurredAt = domain.Correction, e.By, e.Note, e.OccurredAt.orNull()
	o.Currency, o.Amount, o.ChargeID, o.Net = &e.Booking.Currency, &e.Booking.Amount, e.ObjectID, &domain.Amount{}
	if e.Opening {
		o.Category = domain.OpeningBalance
	}
	if e.Booking.Debit == domain.AccountProvider {
		o.Net = o.Amount
	} else if e.Booking.Credit == domain.AccountProvider {
		o.Net = new(o.Amount.Neg())
	}
}

func (t *transaction) clone() knowledge { return new(*t) }

func (t *transaction) observe(_ *input.Event, snapshots []input.Snapshot, at instant) (news news) {
	for i := range snapshots {
		s := &snapshots[i]
		t.Newest, t.Concern = max(t.Newest, at), t.Concern.or(s.Concern, at)
		news.learnt = news.learnt || s.PayoutID != "" && t.Payout == nil
		t.Payout = stronger(t.Payout, claim[string]{s.PayoutID, 0, at})
		m := s.Movement
		if m == nil {
			continue
		}
		offered := &movement{m.Cause, m.Category, s.Currency, m.Amount, m.Fee, m.Tax, instantOf(m.At), at, m.RefundID, m.DisputeID, s.PayoutID != ""}
		if held := t.Movement; held == nil ||
			cmp.Or(compareFlags(offered.InPayout, held.InPayout), cmp.Compare(at, held.At), cmp.Compare(jsonText(offered), jsonText(held))) > 0 {
			t.Movement = offered
		}
		// One way of hearing of a transaction may know its charge, and another not.
		t.Charge = stronger(t.Charge, claim[string]{m.ChargeID, 0, at})
		if m.Original != nil {
			t.Original = t.Original.or(price{Amount: m.Original.Amount, Currency: m.Original.Currency, At: at})
		}
	}
	return news
}

func (t *transaction) obey(s *step, _ *draft) news {
	return news{refusal: t.enter(*s.command.Enter, s.command.By, instantOf(s.event.StoredAt))}
}

// enter makes the transaction a manual entry, or says why not.
func (t *transaction) enter(e input.ManualEntry, by string, storedAt instant) (refusal string) {
	if t.Manual != nil || t.heard() {
		return because(enteredBefore)
	}
	t.Manual = &manualEntry{
		Booking: booking{domain.EntryManual, e.Currency, e.Amount, e.Debit, e.Credit}, By: by, Note: e.Note,
		OccurredAt: cmp.Or(instantOf(e.OccurredAt), storedAt), ObjectID: e.ObjectID, Opening: e.Opening,
	}
	return ""
}

func (t *transaction) standing(in *situation) standing {
	o := domain.Object{Status: domain.Posted, Test: t.Test}
	if e := t.Manual; e != nil {
		e.show(&o)
		return standing{object: o, bookings: []booking{e.Booking}}
	}
	m := t.Movement
	if m == nil {
		o.Status = in.announced.Object.Status // not shown until its figures are known
		return standing{object: o}
	}
	o.Currency, o.Amount, o.Fee, o.Tax, o.Net = &m.Currency, &m.Amount, &m.Fee, &m.Tax, new(m.Amount.Sub(m.Fee).Sub(m.Tax))
	o.Cause, o.Category, o.OccurredAt = m.Cause, cmp.Or(m.Category, string(m.Cause)), m.MovedAt.orNull()
	o.ChargeID, o.PayoutID, o.Original = t.Charge.value(), t.Payout.value(), t.converted()
	return standing{object: o, bookings: t.bookings(), causes: t.Concern.causes(&in.clock)}
}

// converted is the gross in the charge's or the payout's currency, if that is not the transaction's own.
func (t *transaction) converted() *domain.Money {
	if t.Original == nil || t.Original.Currency == t.Movement.Currency {
		return nil
	}
	return &domain.Money{Amount: t.Original.Amount, Currency: t.Original.Currency}
}

// bookings are what the transaction's charge or payout does not book.
func (t *transaction) bookings() []booking {
	m := t.Movement
	fee, gross := m.Fee, domain.Money{Amount: m.Amount, Currency: m.Currency}
	var more []booking
	switch original := t.converted(); {
	case m.Cause == domain.ByFee:
		fee = fee.Sub(m.Amount)
	case m.Cause == domain.ByOther && m.Amount.Sign() > 0:
		more = []booking{figure(domain.EntryOtherIn, m.Currency, m.Amount)}
	case m.Cause == domain.ByOther:
		more = []booking{figure(domain.EntryOtherOut, m.Currency, m.Amount.Neg())}
	case original != nil && m.Amount.Sign() >= 0 && original.Amount.Sign() >= 0: // a tiny amount may convert to 0
		more = conversion(*original, gross)
	case original != nil:
		more = conversion(gross, *original)
	}
	return nonZero(append(more, figure(domain.EntryFee, m.Currency, fee), figure(domain.EntryTaxWithheld, m.Currency, m.Tax))...)
}

func conversion(from, to domain.Money) []booking {
	return []booking{figure(domain.EntryConversionOut, from.Currency, from.Amount.Abs()), figure(domain.EntryConversionIn, to.Currency, to.Amount.Abs())}
}

func (t *transaction) moves(booking, knowledge) []move {
	switch {
	case t.Manual != nil:
		return []move{{at: t.Manual.OccurredAt}}
	case t.Movement != nil:
		return []move{{at: t.Movement.MovedAt}}
	}
	return nil
}

// tellCharge lets a charge know that money moved for it, the first time that this is heard. A charge that knows nothing
// of that money has lost a webhook, and is looked up.
func (s *step) tellCharge(d *draft, t *transaction) {
	m := t.Movement
	if m == nil || m.Cause == domain.ByPayout || t.Charge == nil || d.reworked || d.announced.Object.ChargeID != "" {
		return
	}
	about := s.note(s.resolve(domain.Key{Source: d.key.Source, Kind: domain.Charge, ID: t.Charge.Value}))
	c := about.known.(*charge)
	if c.accountsFor(m, cmp.Or(t.converted(), &domain.Money{Amount: m.Amount}).Amount) {
		return
	}
	s.ask(about.key)
	// A charge that is known may be a bank debit, which is listed while it is still open.
	if s.event.Imported && !c.heard() && !about.announced.Reasons.has(domain.HoldImported) {
		about.announced.Reasons, about.changed = about.announced.Reasons.with(domain.HoldImported, true), true
	}
}

// sameRefundWithin is how far apart a refund's creation and its transaction may be dated.
const sameRefundWithin = 5 * second

// accountsFor reports whether the charge knows of the money in a transaction, which is gross in its own currency.
func (c *charge) accountsFor(m *movement, gross domain.Amount) bool {
	switch m.Cause {
	case domain.ByPayment:
		return c.heardOfPayment()
	case domain.ByRefund:
		return c.heardOfPayment() && c.Refunds != nil && slices.ContainsFunc(c.Refunds.Items, func(item refundItem) bool {
			if m.Refund != "" {
				return item.ID == m.Refund && (m.Amount.Sign() <= 0 || item.FailedAt != nil)
			}
			if gross.Sign() > 0 {
				return item.FailedAt != nil && item.Amount.Equal(gross)
			}
			return item.Amount.Equal(gross.Neg()) && max(item.CreatedAt-m.MovedAt, m.MovedAt-item.CreatedAt) <= sameRefundWithin
		})
	case domain.ByDispute:
		return c.heardOfPayment() && slices.ContainsFunc(c.Disputes, func(d dispute) bool {
			same := d.ID == m.Dispute || m.Dispute == "" && (d.MovedAt == m.MovedAt || d.Amount.Equal(gross.Abs()))
			// Money can be taken and given back within one second.
			stillHeld := gross.Sign() > 0 && d.Withheld && !d.Closed
			return same && !stillHeld && d.MovedAt != 0 && d.MovedAt >= m.MovedAt
		})
	default:
		return true
	}
}
