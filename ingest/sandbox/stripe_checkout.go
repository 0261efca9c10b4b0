package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/paystate/paystate/domain"
)

// checkout is a session that a shop made through Stripe's own API, and that a payer completes on the sandbox's page.
type checkout struct {
	account    *account
	price      string
	successURL string
	// payment is nil in the mode subscription, which has a plan until it is paid.
	payment *payment
	plan    *Plan
}

// listedPrice is what a price that is given by its id alone costs, in major units.
const listedPrice = 10

func (s *Sandbox) createSession(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxControlBody)
	if err := r.ParseForm(); err != nil {
		status, body := badRequest(err)
		writeJSON(w, status, body)
		return
	}
	status, body := s.answer(w, r, func(a *account, r *http.Request) (int, json.RawMessage) {
		if a.Provider != "stripe" {
			return notFound()
		}
		id, err := s.openCheckout(a, r.PostForm)
		if err != nil {
			return badRequest(err)
		}
		session := members(a.catalog(sessions).byID[id].render(currentVersion))
		session["url"] = encode("http://" + r.Host + "/pay/" + id)
		return http.StatusOK, encode(session)
	})
	writeJSON(w, status, body)
}

func (s *Sandbox) openCheckout(a *account, form url.Values) (id string, err error) {
	c := &checkout{account: a, successURL: form.Get("success_url")}
	if back, err := url.Parse(c.successURL); err != nil || back.Scheme != "http" && back.Scheme != "https" {
		return "", errors.New("success_url must be an http or https address")
	}
	if len(s.checkouts) >= maxCharges {
		return "", fmt.Errorf("%w: it holds %d Checkout sessions; restart it", errFull, maxCharges)
	}
	u, amount, err := a.lineTotal(form)
	if err != nil {
		return "", err
	}
	c.price = amount.String() + " " + u.currency
	reference, metadata := form.Get("client_reference_id"), formKeys(form, "metadata")
	switch form.Get("mode") {
	case "payment":
		c.payment, err = s.rightNow().open(a, Order{
			Amount: amount, Currency: u.currency, OrderRef: reference, Flow: CheckoutFlow, Metadata: metadata,
			intentMetadata: formKeys(form, "payment_intent_data[metadata]"),
		}, nil)
		if err != nil {
			return "", err
		}
		id = c.payment.stripe.sessionID
	case "subscription":
		id = s.newID("cs")
		c.plan = &Plan{
			Amount: amount, Currency: u.currency, OrderRef: reference, Price: form.Get("line_items[0][price]"),
			Trial:    form.Get("subscription_data[trial_period_days]") != "",
			Metadata: formKeys(form, "subscription_data[metadata]"), session: id, sessionMetadata: metadata,
		}
		m := s.rightNow()
		open := encode(stripeSession{
			stripeHead: u.head(id, "checkout.session", "open", m.at), Livemode: !a.Test, Mode: "subscription", PaymentStatus: "unpaid",
			ClientReferenceID: nullable(reference), Metadata: metadata,
		})
		m.list(a, sessions, id, func(string) json.RawMessage { return open })
	default:
		return "", errors.New("mode must be payment or subscription")
	}
	s.checkouts[id] = c
	return id, nil
}

func (a *account) lineTotal(form url.Values) (u unit, total domain.Amount, err error) {
	if u, err = a.unit(form.Get("line_items[0][price_data][currency]")); err != nil {
		return u, total, err
	}
	for i := 0; ; i++ {
		field := func(name string) string { return form.Get(fmt.Sprintf("line_items[%d]%s", i, name)) }
		each := field("[price_data][unit_amount]")
		if field("[price]") != "" {
			each = strconv.FormatInt(listedPrice*u.scale(), 10)
		}
		if each == "" && i > 0 {
			return u, total, nil
		}
		units, unitsErr := strconv.ParseUint(each, 10, 32)
		quantity, quantityErr := strconv.ParseUint(cmp.Or(field("[quantity]"), "1"), 10, 16)
		if unitsErr != nil || quantityErr != nil || units*quantity == 0 {
			return u, total, fmt.Errorf("line_items[%d] needs a price, or a price_data[unit_amount], and a quantity, all above 0", i)
		}
		total = total.Add(u.major(int64(units * quantity)))
	}
}

// formKeys collects the fields that are written name[key].
func formKeys(form url.Values, name string) map[string]string {
	keys := map[string]string{}
	for field := range form {
		if key, ok := strings.CutPrefix(field, name+"["); ok {
			keys[strings.TrimSuffix(key, "]")] = form.Get(field)
		}
	}
	return keys
}

var checkoutPage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Sandbox checkout</title>
<h1>{{.}}</h1><p>This is the paystate sandbox. No money moves.</p>
<form method="post"><button>Pay</button></form></html>
`))

func (s *Sandbox) showCheckout(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	c := s.checkouts[r.PathValue("id")]
	s.mu.Unlock()
	if c == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = checkoutPage.Execute(w, c.price) // only a browser that has left can fail it
}

func (s *Sandbox) payCheckout(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	successURL, err := s.completeCheckout(id)
	if err != nil {
		status, body := controlAnswer("", err)
		writeJSON(w, status, body)
		return
	}
	http.Redirect(w, r, strings.ReplaceAll(successURL, "{CHECKOUT_SESSION_ID}", id), http.StatusSeeOther)
}

// completeCheckout pays once, however often the button is pressed.
func (s *Sandbox) completeCheckout(id string) (successURL string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch c := s.checkouts[id]; {
	case c == nil:
		return "", fmt.Errorf("session %.60q %w", id, errUnknown)
	case c.plan != nil:
		if _, err = s.rightNow().subscribe(c.account, *c.plan); err == nil {
			c.plan = nil
		}
	case c.payment != nil && c.payment.status != domain.Paid:
		err = s.rightNow().step(c.payment, Step{Action: Confirm})
	}
	return s.checkouts[id].successURL, err
}
