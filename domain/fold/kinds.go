package fold

import (
	"fmt"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// kinds lists every kind of object, in the order in which a step announces them. An object leaves notes only for kinds
// further down, so a step always ends. A new kind is one row here, one in the package domain, and a file for its rules.
var kinds = []struct {
	kind  domain.Kind
	empty func() knowledge
}{
	{domain.Store, func() knowledge { return &store{} }},
	{domain.Invoice, func() knowledge { return &invoice{} }},
	{domain.Charge, func() knowledge { return &charge{} }},
	{domain.Reference, func() knowledge { return &reference{} }},
	{domain.ProviderOrder, func() knowledge { return &providerOrder{} }},
	{domain.Order, func() knowledge { return &order{} }},
	{domain.Subscription, func() knowledge { return &subscription{} }},
	{domain.ProviderCustomer, func() knowledge { return &providerCustomer{} }},
	{domain.Customer, func() knowledge { return &customer{} }},
	{domain.CashBalance, func() knowledge { return &cashBalance{} }},
	{domain.Statement, func() knowledge { return &statement{} }},
	{domain.BankLine, func() knowledge { return &bankLine{} }},
	{domain.Payout, func() knowledge { return &payout{} }},
	{domain.Transaction, func() knowledge { return &transaction{} }},
}

// emptyKnowledge is nil for a kind that this release does not have.
func emptyKnowledge(kind domain.Kind) knowledge {
	for _, row := range kinds {
		if row.kind == kind {
			return row.empty()
		}
	}
	return nil
}

// knowledge is all that an object's events and notes have said. Each kind has a type of its own, which embeds common and
// overrides the methods that it needs. A repair can work knowledge out again, since it does not depend on what has been
// announced.
type knowledge interface {
	shared() *common
	// clone gives a copy that may be changed. Slices, maps and pointers in it are replaced, never written to.
	clone() knowledge
	// observe takes in one event's snapshots, which date from at.
	observe(e *input.Event, snapshots []input.Snapshot, at instant) news
	// obey carries out the step's command, unless that is a decision or a timer.
	obey(s *step, d *draft) news
	// accept carries out a person's acceptance of a review.
	accept(s *step, d *draft, reason domain.Reason)
	// prepare runs just before the object is announced, once every note for it has arrived.
	prepare(s *step, d *draft)
	// standing is what the knowledge implies. It changes nothing.
	standing(in *situation) standing
	// announceMarks gives the facts about things that happen to the object, such as a decline or a renewal.
	announceMarks(a *announcer, d *draft)
	// leaveNotes tells other objects how this one now stands.
	leaveNotes(s *step, d *draft, st *standing)
	// keepNotes takes over, in a repair, what other objects had told the knowledge that this one replaces.
	keepNotes(id string, replaced knowledge)
	// moves dates a change in one of the booked figures. Before is nil if nothing was booked until now.
	moves(change booking, before knowledge) []move
	checkLimits() error
}

func (*common) observe(*input.Event, []input.Snapshot, instant) news { return news{} }
func (*common) obey(*step, *draft) news                              { return news{} }
func (*common) accept(*step, *draft, domain.Reason)                  {}
func (*common) prepare(*step, *draft)                                {}
func (*common) standing(*situation) standing                         { return standing{} }
func (*common) announceMarks(*announcer, *draft)                     {}
func (*common) leaveNotes(*step, *draft, *standing)                  {}
func (*common) keepNotes(string, knowledge)                          {}
func (*common) moves(booking, knowledge) []move                      { return nil }
func (*common) checkLimits() error                                   { return nil }

// news is what an event meant to the knowledge, before anything is announced.
type news struct {
	learnt   bool   // something worth keeping, though it may not show yet
	behind   bool   // older or less advanced than what is held
	unsure   bool   // only the provider can say how it stands
	conflict string // the claim that contradicts what is held
	refusal  string // why a command had no effect, made by because
}

// situation is what an object's standing depends on, beside its own knowledge.
type situation struct {
	key       domain.Key
	announced *announced
	clock     clock
	store     *store
	// customerRef is the merchant's user behind a charge or a subscription.
	customerRef string
}

// standing is what the knowledge implies. An object with no status is not shown.
type standing struct {
	object   domain.Object
	bookings []booking
	causes   []cause
	shipping shipping
	// member is what a charge tells its order.
	member member
	// joinsLater says that the charge cannot tell yet which order is its own.
	joinsLater bool
	// holding is the access that a subscription or a charge gives, if any.
	holding *holding
}

// fewItems cannot reach limits.KnownBytes however long their texts, so most events need no measuring.
const fewItems = 16

func checkSize(k knowledge) error {
	if len(jsonText(k)) > limits.KnownBytes {
		return fmt.Errorf("what is known of the object would take more than %d bytes", limits.KnownBytes)
	}
	return nil
}
