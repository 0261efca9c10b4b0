package domain

// Hold is why a paid order or charge has not shipped.
type Hold string

// The reasons for a hold. Each lifts when its cause ends, and all do when a person releases the order.
const (
	// HoldBeforeStart means that it was paid before paystate took over, so another system has probably shipped it.
	HoldBeforeStart Hold = "before_start"
	// HoldImported means that an import, a repair or an upgrade found it, and was told not to ship.
	HoldImported Hold = "imported"
	// HoldAlreadyShipped means that its payment has shipped another order, or has shipped under another id.
	HoldAlreadyShipped Hold = "already_shipped"
	// HoldAwaitingSettlement means that the source ships only once the money has settled.
	HoldAwaitingSettlement Hold = "awaiting_settlement"
	// HoldRiskReview means that the provider is still checking it for fraud.
	HoldRiskReview Hold = "risk_review"
	// HoldRestored means that its price, or an earlier purchase, may have been lost in a restore.
	HoldRestored Hold = "restored"
	// HoldShortOfPrice means that the order was paid, and then its price rose or a payment moved to another order.
	HoldShortOfPrice Hold = "short_of_price"
)

// Holds lists them all. An object with several shows the first.
func Holds() []Hold {
	return []Hold{
		HoldBeforeStart, HoldImported, HoldAlreadyShipped, HoldAwaitingSettlement, HoldRiskReview, HoldRestored, HoldShortOfPrice,
	}
}
