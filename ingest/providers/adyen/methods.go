package adyen

import (
	"path"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/provider"
)

// captureRule says when a payment method's money is taken.
type captureRule int

const (
	// unknownMethod is read like followsAccount. Under manual capture, a person is asked if no capture comes.
	unknownMethod captureRule = iota
	// followsAccount is captured as the merchant account is set.
	followsAccount
	// atOnce has no separate capture, so no CAPTURE event comes.
	atOnce
	// byHand must be captured by the merchant, even where the account captures automatically.
	byHand
	// mostlyByHand is read like byHand, but an account can have it captured automatically. A person is asked if no
	// capture comes.
	mostlyByHand
)

// methods gives the rule of each paymentMethod, in lower case, with * for any text. The lists follow
// supports_manual_capture and is_open_invoice in Adyen's plugin for Adobe Commerce, apart from iDEAL and Bancontact
// mobile, which send no CAPTURE. The first match counts.
var methods = []struct {
	rule  captureRule
	names []string
}{
	{atOnce, strings.Fields(`
		alipay alipay_* atome bcmc bcmc_mobile bcmc_mobile_* bizum blik boleto* primeiropay_boleto dana directebanking doku doku_*
		ebanking_fi econtext_* entercash eps gcash giropay grabpay_* ideal kakaopay kcp_* mbway molpay_* momo_wallet multibanco
		onlinebanking_cz onlinebanking_pl onlinebanking_sk oxxo paybybank paysafecard pix swish touchngo trustly wechatpay*`)},
	{byHand, strings.Fields(`klarna klarna_* afterpay_default afterpay_b2b afterpay_directdebit riverty* ratepay ratepay_* walley walley_b2b`)},
	{mostlyByHand, strings.Fields(`affirm afterpaytouch afterpaytouch_us clearpay facilypay_* paybright zip`)},
	{followsAccount, strings.Fields(`
		scheme visa* mc* maestro* amex* cup* diners* discover* jcb* cartebancaire* carnet dankort eftpos_australia* electron* elo*
		girocard hipercard interac_card vpay applepay googlepay paywithgoogle amazonpay cashapp mobilepay paypal twint vipps
		ach alma banktransfer_* directdebit_gb dotpay onlinebanking_in paybybank_ais_dd paypo sepadirectdebit upi* wallet_in`)},
}

// ruleOf gives the rule of a method in lower case. The source's captured_at_once comes first.
func ruleOf(method string, settings input.Settings) captureRule {
	if method != "" && slices.Contains(strings.Split(provider.Option(settings, "captured_at_once"), ","), method) {
		return atOnce
	}
	return listedRule(method)
}

func listedRule(method string) captureRule {
	if method == "" {
		return followsAccount
	}
	for _, group := range methods {
		if slices.ContainsFunc(group.names, func(name string) bool { matched, _ := path.Match(name, method); return matched }) {
			return group.rule
		}
	}
	return unknownMethod
}
