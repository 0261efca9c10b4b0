package fold

import (
	"fmt"
	"net/url"
	"strings"
)

// The reason for an event's outcome is stored as codes with their arguments, such as "=first/paid=booked/order_paid/100/USD".
// The sentences are made when it is read, so they can be reworded. The codes are stored, so they never change.
type code string

const (
	contradicts    code = "contradicts"
	remembered     code = "kept"
	priceKept      code = "priced"
	older          code = "older"
	nothingNew     code = "same"
	forObject      code = "for"
	firstSeen      code = "first"
	wentTo         code = "went"
	detailsChanged code = "changed"
	booked         code = "booked"
	ships          code = "ships"
	declined       code = "declined"
	merged         code = "merged"
	disputeOpened  code = "dispute_opened"
	disputeWon     code = "dispute_won"
	disputeLost    code = "dispute_lost"
	fraudWarning   code = "fraud_warning"
	renewed        code = "renewed"
	paymentFailed  code = "payment_failed"
	hasAccess      code = "has_access"
	lostAccess     code = "lost_access"
	reviewOpened   code = "review_opened"
	reviewCleared  code = "review_cleared"
	reviewDecided  code = "review_decided"
	reviewNotOpen  code = "review_not_open"
	reviewChanged  code = "review_changed"
	onlyDismiss    code = "only_dismiss"
	noSnapshot     code = "no_snapshot"
	refreshAsked   code = "refresh"
	noSuchObject   code = "no_object"
	noSuchPayout   code = "no_payout"
	matchDecided   code = "match_decided"
	noSuchGrant    code = "no_grant"
	tooManyGrants  code = "too_many_grants"
	noHold         code = "no_hold"
	noRestore      code = "no_restore"
	enteredBefore  code = "entered_before"
	reworked       code = "reworked"
	noEvents       code = "no_events"
	releasedBy     code = "released"
	grantedBy      code = "granted"
	withdrawnBy    code = "withdrawn"
	linkedBy       code = "linked"
)

var sentences = map[code]string{
	releasedBy:     "Released by %s (%s).",
	grantedBy:      "Granted %s by %s (%s).",
	withdrawnBy:    "Withdrew %s by %s (%s).",
	linkedBy:       "Linked to %s by %s.",
	contradicts:    "It reports %s, which contradicts what was reported first. The first stands.",
	remembered:     "Remembered. It changes no status or booking now.",
	priceKept:      "The price is registered.",
	older:          "Older than what is held, and moves nothing forward.",
	nothingNew:     "It says nothing new.",
	forObject:      "For the %s %s:",
	firstSeen:      "First seen, as %s.",
	wentTo:         "Went from %s to %s.",
	detailsChanged: "Details changed.",
	booked:         "Booked %s %s %s.",
	ships:          "Ready to ship.",
	declined:       "An attempt was declined; the charge can still be paid.",
	merged:         "Its id is another charge's alias.",
	disputeOpened:  "A dispute was opened.",
	disputeWon:     "A dispute was won.",
	disputeLost:    "A dispute was lost.",
	fraudWarning:   "The card's issuer suspects fraud.",
	renewed:        "Renewed.",
	paymentFailed:  "A payment failed.",
	hasAccess:      "Has access now.",
	lostAccess:     "Has no access any more.",
	reviewOpened:   "Opened the %s review.",
	reviewCleared:  "Closed the %s review: its cause is gone.",
	reviewDecided:  "Closed the %s review: %s by %s (%s).",
	reviewNotOpen:  "The review was no longer open.",
	reviewChanged:  "The review had changed since it was read, so it stays open.",
	onlyDismiss:    "The review withholds no payment, so it can only be dismissed.",
	noSnapshot:     "It holds no snapshot, so the provider is asked.",
	refreshAsked:   "%s asked for the provider to be consulted.",
	noSuchObject:   "There is no such object.",
	noSuchPayout:   "There is no such payout.",
	matchDecided:   "A person has decided otherwise about this payout.",
	noSuchGrant:    "The customer has no grant of that product.",
	tooManyGrants:  "The customer already has %s grants. Withdraw one first.",
	noHold:         "It has no hold to lift.",
	noRestore:      "No restore is waiting to be finished.",
	enteredBefore:  "An entry with this id was booked before.",
	reworked:       "Worked out again from %s of its events.",
	noEvents:       "Read again: no event makes this object known.",
}

func appendReason(text []byte, c code, arguments ...string) []byte {
	text = append(append(text, '='), c...)
	for _, argument := range arguments {
		text = append(append(text, '/'), argumentEscaper.Replace(argument)...)
	}
	return text
}

var argumentEscaper = strings.NewReplacer("%", "%25", "/", "%2F", "=", "%3D")

func because(c code, arguments ...string) string { return string(appendReason(nil, c, arguments...)) }

// InWords makes sentences of a Result's Reason. Any other text, such as an adapter's error or a sentence that an earlier
// release stored, is left as it is.
func InWords(reason string) string {
	coded, isCoded := strings.CutPrefix(reason, "=")
	if !isCoded {
		return reason
	}
	var said []string
	for part := range strings.SplitSeq(coded, "=") {
		words := strings.Split(part, "/")
		sentence := sentences[code(words[0])]
		if sentence == "" || strings.Count(sentence, "%s") != len(words)-1 {
			said = append(said, "…") // the reason was cut at its limit
			break
		}
		arguments := make([]any, len(words)-1)
		for i, word := range words[1:] {
			if arguments[i] = word; strings.Contains(word, "%") {
				if text, err := url.PathUnescape(word); err == nil {
					arguments[i] = text
				}
			}
		}
		said = append(said, strings.Replace(fmt.Sprintf(sentence, arguments...), " ().", ".", 1)) // a note may be empty
	}
	return strings.Join(said, " ")
}
