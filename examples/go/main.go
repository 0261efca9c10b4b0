// Command go is a small product that sells a mug, wallet credit and a plan through Stripe Checkout. It is examples/node
// in Go, and docs/take-a-payment.md runs it.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	_ "modernc.org/sqlite"

	"github.com/paystate/paystate/domain"
)

// dollars are the prices of what is bought once.
var dollars = map[string]int{"mug": 20, "wallet": 50}

type shop struct {
	url      string
	paystate paystate
}

func setting(name, otherwise string) string { return cmp.Or(os.Getenv(name), otherwise) }

// fetch makes a request with a bearer token, and reads the JSON of its answer.
func fetch[T any](ctx context.Context, method, address, token, mediaType string, body io.Reader) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return answer, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {mediaType}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(response.Body) // the status says enough without it
		return answer, fmt.Errorf("%s answered %s: %s", request.URL.Host, response.Status, text)
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer, err
}

// checkout starts a Checkout session, and sends the browser to its page.
func (s shop) checkout(w http.ResponseWriter, r *http.Request, fields url.Values) error {
	fields.Set("success_url", s.url+"/thanks?session={CHECKOUT_SESSION_ID}")
	fields.Set("line_items[0][quantity]", "1")
	session, err := fetch[struct{ URL string }](r.Context(), http.MethodPost, setting("STRIPE_URL", "https://api.stripe.com")+"/v1/checkout/sessions",
		os.Getenv("STRIPE_API_KEY"), "application/x-www-form-urlencoded", strings.NewReader(fields.Encode()))
	if err == nil {
		http.Redirect(w, r, session.URL, http.StatusSeeOther)
	}
	return err
}

func (s shop) buy(w http.ResponseWriter, r *http.Request, user string) error {
	order, sku := rand.Text(), r.URL.Query().Get("sku")
	if dollars[sku] == 0 {
		http.Error(w, "We do not sell that.", http.StatusNotFound)
		return nil
	}
	if err := s.paystate.setPrice(r.Context(), order, strconv.Itoa(dollars[sku])); err != nil {
		return err
	}
	return s.checkout(w, r, url.Values{
		"mode": {"payment"}, "metadata[order_id]": {order}, "metadata[user_id]": {user}, "metadata[sku]": {sku},
		"line_items[0][price_data][currency]": {"usd"}, "line_items[0][price_data][unit_amount]": {strconv.Itoa(100 * dollars[sku])},
		"line_items[0][price_data][product_data][name]": {sku},
	})
}

func (s shop) subscribe(w http.ResponseWriter, r *http.Request, user string) error {
	return s.checkout(w, r, url.Values{
		"mode": {"subscription"}, "subscription_data[metadata][user_id]": {user}, "line_items[0][price]": {setting("PRO_PRICE", "price_pro")},
	})
}

func (s shop) home(w http.ResponseWriter, r *http.Request, user string) error {
	mugs, _, err := s.paystate.bought(r.Context(), user, "mug")
	if err != nil {
		return err
	}
	_, wallet, err := s.paystate.bought(r.Context(), user, "wallet")
	if err != nil {
		return err
	}
	whole, cents, _ := strings.Cut(wallet.String(), ".")
	_, err = fmt.Fprintf(w, `<p>Mugs: %d. Wallet: $%s.%.2s.</p>
		<form method="post"><button formaction="/buy?sku=mug">Buy a mug</button>
		<button formaction="/buy?sku=wallet">Add $50 to your wallet</button> <button formaction="/subscribe">Subscribe to Pro</button></form>
		<p><a href="/pro">The Pro page</a></p>`, mugs, whole, cents+"00")
	return err
}

func (s shop) thanks(w http.ResponseWriter, r *http.Request, _ string) error {
	got, err := s.paystate.confirm(r.Context(), r.URL.Query().Get("session"))
	if err != nil {
		return err
	}
	paid, text := got.Order != nil && got.Order.Status == domain.Paid, "Your payment has not arrived yet."
	if got.Subscription != nil {
		paid = got.Subscription.Access != nil && got.Subscription.Access.Granted
	}
	if paid {
		text = "Thank you, your payment has arrived."
	}
	_, err = fmt.Fprintf(w, `<p>%s <a href="/">Back to the shop</a></p>`, text)
	return err
}

func (s shop) pro(w http.ResponseWriter, r *http.Request, user string) error {
	plans, err := s.paystate.plansOf(r.Context(), user)
	switch {
	case err != nil:
	case slices.Contains(plans, "pro"):
		_, err = fmt.Fprint(w, "Welcome to Pro.")
	default:
		http.Error(w, "This page needs the Pro plan.", http.StatusForbidden)
	}
	return err
}

// page answers a user. A random cookie stands in for your own sign-in.
type page func(w http.ResponseWriter, r *http.Request, user string) error

func (p page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user := rand.Text()
	if cookie, err := r.Cookie("user"); err == nil {
		user = cookie.Value
	}
	http.SetCookie(w, &http.Cookie{Name: "user", Value: user, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if err := p(w, r, user); err != nil {
		log.Print(err)
		http.Error(w, "Something went wrong.", http.StatusInternalServerError) // paystate sends a fact again after this
	}
}

func run() error {
	webhook, err := webhooks.NewWebhook(os.Getenv("PAYSTATE_SECRET"))
	if err != nil {
		return fmt.Errorf("PAYSTATE_SECRET: %w", err)
	}
	db, err := sql.Open("sqlite", setting("DATABASE", "shop.db"))
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.Exec(schema); err != nil {
		return err
	}
	address := "127.0.0.1:" + setting("PORT", "3000")
	s := shop{setting("SHOP_URL", "http://"+address), paystate{
		setting("PAYSTATE_URL", "http://127.0.0.1:8081"), os.Getenv("SHOP_TOKEN"), setting("ORDERS", domain.LiveOrders), webhook, db,
	}}
	mux := http.NewServeMux()
	for pattern, p := range map[string]page{
		"GET /{$}": s.home, "POST /buy": s.buy, "POST /subscribe": s.subscribe, "GET /thanks": s.thanks, "GET /pro": s.pro,
		"POST /paystate": func(_ http.ResponseWriter, r *http.Request, _ string) error { return s.paystate.receive(r) },
	} {
		mux.Handle(pattern, p)
	}
	fmt.Println("The shop is at", s.url)
	return http.ListenAndServe(address, http.MaxBytesHandler(mux, 1<<20))
}

func main() { log.Fatal(run()) }
