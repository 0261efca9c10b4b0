package apple

import (
	"cmp"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// transaction is one purchase, or one period of a subscription.
type transaction struct {
	ID                   payload.Value `json:"transactionId"`
	OriginalID           payload.Value `json:"originalTransactionId"`
	Environment          payload.Value `json:"environment"`
	Type                 payload.Value `json:"type"`
	Reason               payload.Value `json:"transactionReason"`
	ProductID            payload.Value `json:"productId"`
	Quantity             payload.Value `json:"quantity"`
	AppAccountToken      payload.Value `json:"appAccountToken"`
	Ownership            payload.Value `json:"inAppOwnershipType"`
	Price                payload.Value `json:"price"`
	Currency             payload.Value `json:"currency"`
	OfferType            payload.Value `json:"offerType"`
	OfferDiscountType    payload.Value `json:"offerDiscountType"`
	PurchaseDate         payload.Value `json:"purchaseDate"`
	OriginalPurchaseDate payload.Value `json:"originalPurchaseDate"`
	ExpiresDate          payload.Value `json:"expiresDate"`
	IsUpgraded           payload.Value `json:"isUpgraded"`
	RevocationDate       payload.Value `json:"revocationDate"`
	RevocationPercentage payload.Value `json:"revocationPercentage"`
}

// product is how one of Apple's types of product is delivered.
type product struct {
	// renews makes it a subscription. Any other product is an order that ships once.
	renews bool
	// lasts gives access until a refund.
	lasts bool
}

// Apple does not know how long a non-renewing subscription lasts, so it is only an order.
var products = map[string]product{
	"auto-renewable subscription": {renews: true}, "non-consumable": {lasts: true}, "consumable": {}, "non-renewing subscription": {},
}

const (
	// priceDecimals holds for every currency: 9990 is 9.99 dollars, or 9.99 yen.
	priceDecimals = 3
	// sandboxPrefix keeps the sandbox's ids apart from live ones at a live source.
	sandboxPrefix = "sandbox-"
	// orderPrefix keeps a purchase's order apart from the shop's own numbered orders.
	orderPrefix = "apple-"
)

// purchase is a transaction with the fields that every reading needs.
type purchase struct {
	*transaction
	product
	id, originalID string
	item           domain.Item
	// shared says that the user has it through Family Sharing or an organisation, and paid nothing.
	shared             bool
	currency           string
	price              *domain.Amount
	began, ends, ended time.Time
}

func (t *transaction) purchase(r *payload.Reader, sandboxAtLive bool) purchase {
	p := purchase{
		transaction: t, id: r.ID("transactionId", t.ID), product: payload.OneOf(r, "type", t.Type, products),
		item:   domain.Item{Price: r.ID("productId", t.ProductID), Quantity: max(payload.Optional().Count("", t.Quantity), 1)},
		shared: cmp.Or(t.Ownership.Word(), "purchased") != "purchased",
		began:  optionalTime(t.PurchaseDate), ends: milliseconds(r, "expiresDate", t.ExpiresDate),
		ended: milliseconds(r, "revocationDate", t.RevocationDate),
	}
	p.originalID = cmp.Or(r.OptionalID("originalTransactionId", t.OriginalID), p.id)
	if sandboxAtLive {
		p.id, p.originalID = sandboxPrefix+p.id, sandboxPrefix+p.originalID
	}
	if t.Price.Given() {
		p.currency, p.price = r.Currency(t.Currency, input.Settings{}, t.Price), r.MinorUnits("price", t.Price, priceDecimals)
	}
	return p
}

func (p purchase) free() bool {
	return p.OfferDiscountType.Word() == "free_trial" || p.price != nil && p.price.IsZero()
}

// buyer starts a snapshot. With no user, the original transaction's id is what the shop links to one.
func (p purchase) buyer() input.Snapshot {
	return input.Snapshot{CustomerRef: optionalID(p.AppAccountToken), CustomerID: p.originalID}
}

// charge is the transaction's payment. A subscription's period that is free or shared has none.
func (p purchase) charge(r *payload.Reader, means meaning) (reading input.Reading, charged bool) {
	if p.renews && (p.shared || p.free()) {
		return input.Reading{}, false
	}
	s := p.buyer()
	s.Status, s.PaidAt, s.Currency, s.Amount = domain.Paid, p.began, p.currency, p.price
	switch {
	case p.renews:
		s.SubscriptionID, s.PaidUntil, s.Recurring = p.originalID, p.ends, p.id != p.originalID
	case p.shared:
		s.NoGoods, s.Unbooked, s.Currency, s.Amount = true, true, cmp.Or(p.currency, noCurrency), &domain.Amount{}
	default:
		s.OrderRef = orderPrefix + p.id
		s.Metadata = map[string]string{"product_id": p.item.Price, "quantity": strconv.FormatInt(p.item.Quantity, 10)}
	}
	if p.lasts {
		s.Grants, s.PaidUntil = []domain.Item{p.item}, p.ended
	}
	if !p.shared {
		p.addRefund(r, &s, means)
	}
	return input.Reading{Kind: domain.Charge, ObjectID: p.id, Succeeded: means.paid, Snapshots: []input.Snapshot{s}}, true
}

// noCurrency is ISO 4217's code for a transaction that has none.
const noCurrency = "XXX"

// addRefund gives the running total too, since a refund has no id that would tell it from one that Apple reversed earlier.
func (p purchase) addRefund(r *payload.Reader, s *input.Snapshot, means meaning) {
	switch {
	case p.price == nil:
		s.AllReturned = !p.ended.IsZero()
	case !p.ended.IsZero():
		amount := *p.price
		const percentageDecimals = 5 // 100000 is all of it
		one, _ := domain.ParseAmount("1")
		if share := r.MinorUnits("revocationPercentage", p.RevocationPercentage, percentageDecimals); share != nil && share.Cmp(one) < 0 {
			amount = amount.Share(*share, one, payload.Optional().Exponent(p.currency))
		}
		s.Refund, s.RefundedTotal = &input.Refund{ID: p.id, Amount: amount, CreatedAt: p.ended}, &amount
	case means.refundReversed:
		s.Refund, s.RefundedTotal = &input.Refund{ID: p.id, Amount: *p.price, Failed: true, Reversed: true}, &domain.Amount{}
	}
}
