package fold

import (
	"cmp"
	"fmt"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

var settlementOrder = domain.Settlements()

// charge is what is known of one payment.
type charge struct {
	common
	// Provisional says that every snapshot so far was, so the id may yet turn out to be an alias.
	Provisional bool `json:"provisional,omitempty"`
	// Tentative is an outcome that shows only while there is no other.
	Tentative      *claim[domain.Status]     `json:"tentative,omitempty"`
	PaidAt         *claim[instant]           `json:"paid_at,omitempty"`
	Received       *domain.Amount            `json:"received,omitempty"`
	ReceivedIn     string                    `json:"received_in,omitempty"` // the currency of the money reported
	Counted        bool                      `json:"counted,omitempty"`     // an outcome came with its own figure for Received
	PartialCapture bool                      `json:"partial_capture,omitempty"`
	Captures       []capture                 `json:"captures,omitempty"` // by id
	Settlement     *claim[domain.Settlement] `json:"settlement,omitempty"`
	Settles        bool                      `json:"settles,omitempty"`
	SettlementFee  *domain.Amount            `json:"settlement_fee,omitempty"`
	Refunds        *refunds                  `json:"refunds,omitempty"`
	Disputes       []dispute                 `json:"disputes,omitempty"` // by id
	FraudWarning   bool                      `json:"fraud_warning,omitempty"`
	Conflict       *conflict                 `json:"conflict,omitempty"`

	Invoice      *claim[string] `json:"invoice,omitempty"`
	Subscription *claim[string] `json:"subscription,omitempty"`
	Recurring    bool           `json:"recurring,omitempty"`
	Link         *link          `json:"link,omitempty"`

	Expected     *input.Expectation `json:"expected,omitempty"`
	ExpectedLate *input.Expectation `json:"expected_late,omitempty"` // registered after the booking
	StaysPaid    bool               `json:"stays_paid,omitempty"`    // has shown as paid, and nothing moves back
	Accepted     bool               `json:"accepted,omitempty"`      // a person took what was received as payment

	Subtotal *price     `json:"subtotal,omitempty"`
	Tax      *price     `json:"tax,omitempty"`
	PartOf   *partOf    `json:"part_of,omitempty"`
	Risk     input.Risk `json:"risk,omitempty"`
	Credits  credits    `json:"credits,omitempty"`
	Unbooked bool       `json:"unbooked,omitempty"`
	NoGoods  bool       `json:"no_goods,omitempty"`
	Grants   *grants    `json:"grants,omitempty"`
	// PaidUntil is the end of the subscription's period that it pays for.
	PaidUntil instant `json:"paid_until,omitempty"`

	// These come from the source's settings.
	NeedsSettling bool            `json:"needs_settling,omitempty"`
	Orders        input.OrderMode `json:"orders,omitempty"`
}

func (c *charge) clone() knowledge { return new(*c) }

// How advanced a charge's snapshot is. One that gives no status ranks 0.
const (
	rankPending = iota + 1
	rankStarted
	rankOutcome
	rankPaid
)

func chargeRank(s *input.Snapshot) int {
	switch s.Status {
	case domain.Pending:
		return rankPending
	case domain.Authorized, domain.PartiallyPaid:
		return rankStarted
	case domain.Failed, domain.Expired, domain.Canceled, domain.Underpaid:
		if s.Tentative {
			return rankStarted
		}
		return rankOutcome
	case domain.Paid, domain.PartiallyRefunded, domain.Refunded:
		return rankPaid
	default:
		return 0
	}
}

// progress is the snapshot's status with refunds left out, which are an axis of their own.
func progress(s *input.Snapshot) domain.Status {
	if chargeRank(s) == rankPaid {
		return domain.Paid
	}
	return s.Status
}

func reportsPayment(s *input.Snapshot) bool {
	return progress(s) == domain.Paid || !orZero(s.Received).IsZero()
}

func reportsMoney(s *input.Snapshot) bool {
	return reportsPayment(s) || !orZero(s.RefundedTotal).IsZero() || s.Refund != nil || s.Dispute != nil
}

func (c *charge) hasOutcome() bool { return c.Status != nil && c.Status.Rank >= rankOutcome }

// unheardOf reports whether neither the provider nor the merchant has named the charge itself.
func (c *charge) unheardOf() bool {
	return !c.heard() && c.Expected == nil && c.Tentative == nil && c.ReceivedIn == "" && c.Currency == nil && c.Settlement == nil &&
		c.orderRef() == "" && len(c.Aliases) == 0
}

// merge takes in a snapshot that contradicts nothing. It reports whether it learnt of money going back.
func (c *charge) merge(s *input.Snapshot, at instant) bool {
	rank := chargeRank(s)
	c.describeCharge(s, rank, at)
	if s.Tentative && rank == rankStarted && s.Status != domain.Authorized && s.Status != domain.PartiallyPaid {
		c.Tentative = stronger(c.Tentative, claim[domain.Status]{s.Status, rank, at})
	} else {
		c.Status = stronger(c.Status, claim[domain.Status]{progress(s), rank, at})
	}
	if reportsMoney(s) {
		c.ReceivedIn = cmp.Or(c.ReceivedIn, s.Currency)
	}
	if s.Received != nil {
		c.Received = new(greater(orZero(c.Received), *s.Received))
		c.Counted = c.Counted || rank >= rankOutcome
	}
	if rank == rankPaid || s.Status == domain.Underpaid {
		c.PaidAt = paidTime(c.PaidAt, s, at)
	}
	c.PartialCapture = c.PartialCapture || s.PartialCapture
	c.Settlement, c.Settles = latest(c.Settlement, s.Settlement, at, settlementOrder), c.Settles || s.Settles
	if s.SettlementFee != nil {
		c.SettlementFee = new(greater(orZero(c.SettlementFee), *s.SettlementFee))
	}
	c.FraudWarning = c.FraudWarning || s.FraudWarning != ""
	c.mergeCapture(s, at)
	refunded, disputed := c.mergeRefunds(s, at), c.mergeDispute(s.Dispute, at)
	return refunded || disputed
}

func (c *charge) describeCharge(s *input.Snapshot, rank int, at instant) {
	c.describe(s, rank, at)
	c.Invoice = stronger(c.Invoice, claim[string]{s.InvoiceID, rank, at})
	c.Subscription = stronger(c.Subscription, claim[string]{s.SubscriptionID, rank, at})
	c.Recurring, c.Unbooked, c.NoGoods = c.Recurring || s.Recurring, c.Unbooked || s.Unbooked, c.NoGoods || s.NoGoods
	c.Subtotal, c.Tax = c.Subtotal.orGiven(s.Subtotal, s.Currency, rank, at), c.Tax.orGiven(s.Tax, s.Currency, rank, at)
	c.PartOf, c.Risk, c.Credits = c.PartOf.with(s.PartOf, s.Currency, at), max(c.Risk, s.Risk), c.Credits.with(s.Credit)
	c.PaidUntil = max(c.PaidUntil, instantOf(s.PaidUntil))
	if len(s.Grants) > 0 {
		c.Grants = newest(c.Grants, &grants{sortedItems(s.Grants), instantOf(s.PaidUntil), dated{at}})
	}
}

// expect registers an expectation. One that comes after the booking can only be found unmet.
func (c *charge) expect(e input.Expectation) bool {
	if e.Equal(cmp.Or(c.ExpectedLate, c.Expected)) {
		return false
	}
	if c.StaysPaid && c.figures().received != nil {
		c.ExpectedLate = &e
	} else {
		c.Expected = &e
	}
	return true
}

func (c *charge) obey(s *step, d *draft) news {
	if s.command.Release != nil {
		return s.release(d)
	}
	s.notePrices()
	return news{learnt: c.expect(*s.command.Expect)}
}

// accept settles what the review showed, and nothing else: a contested payment may still prove short.
func (c *charge) accept(_ *step, d *draft, reason domain.Reason) {
	switch reason {
	case domain.ReviewConflict:
		c.overrule(c.Newest)
	case domain.ReviewCaptureUnknown:
		c.PaidAt = paidTime(c.PaidAt, &input.Snapshot{}, c.Status.At)
		c.Concern = c.Concern.accepted()
		c.overrule(c.Newest)
	default:
		c.Accepted = true
	}
	d.announced.SeenLive = true // a person has just said that it is paid
}

// finish records what depends on the order of events: the source's settings, and having once been paid.
func (c *charge) finish(e *input.Event, d *draft) {
	wasPaid, a := c.StaysPaid, &d.announced
	c.NeedsSettling = e.Settings.FulfillOnSettled
	if !wasPaid {
		c.Orders = e.Settings.Orders
	}
	c.StaysPaid = c.showsPaid(c.figures())
	c.recordTerms(e, a, wasPaid)
	for i := range d.snapshots {
		a.MetadataKeys = withLeast(a.MetadataKeys, d.snapshots[i].MetadataKeys, limits.MetadataKeys)
	}
	if c.orderRef() != "" {
		a.MetadataKeys = nil
	}
}

func (c *charge) prepare(s *step, d *draft) {
	s.noteAccount(d)
	s.noteClosings(d)
	s.noteDelay(d, c)
	s.placePurchase(d, c)
}

func (c *charge) leaveNotes(s *step, d *draft, st *standing) {
	s.tellOrder(d, c, st)
	s.tellSubscription(d, c, st)
	s.tellCustomer(d, st.holding)
}

func (c *charge) awaitsSettlement() bool {
	return c.NeedsSettling && c.Settlement.value() != domain.SettlementCompleted
}

// announceMarks gives the facts about attempts, disputes and warnings.
func (c *charge) announceMarks(a *announcer, d *draft) {
	for i := range d.snapshots {
		declined := d.snapshots[i].Declined
		if declined != "" && !c.hasOutcome() && len(a.Marks) < limits.Items && a.mark(markOf(declined)) {
			a.emit(domain.ChargeDeclined, markOf(declined))
		}
	}
	announceDisputes(a)
	if c.FraudWarning && a.mark(markOf(string(domain.ChargeFraudWarning))) && !a.step.repairing() {
		a.counted(domain.ChargeFraudWarning)
	}
}

func (c *charge) checkLimits() error {
	r := cmp.Or(c.Refunds, &refunds{})
	switch {
	case max(len(r.Items), len(r.Totals)) > limits.Items:
		return fmt.Errorf("the charge would have more than %d refunds or refund totals", limits.Items)
	case c.disputeCount() > limits.Items:
		return fmt.Errorf("the charge would have more than %d disputes", limits.Items)
	case len(c.Captures) > limits.Items:
		return fmt.Errorf("the charge would have more than %d captures", limits.Items)
	case c.Conflict != nil || len(r.Items)+len(r.Totals)+c.disputeCount()+len(c.Captures)+len(c.Aliases) > fewItems || c.Grants != nil:
		return checkSize(c)
	}
	return nil
}
