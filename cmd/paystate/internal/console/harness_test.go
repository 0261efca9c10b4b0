package console_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

const (
	writeToken = "token-of-the-writer"
	readToken  = "token-of-the-reader"
	tokens     = "admin:\n  tokens: [{name: support, role: write, token: " + writeToken + "}, {name: finance, role: read, token: " + readToken + "}]\n"
	// hostile is an id with all that could break a page, a link or a form.
	hostile = `../a/./%2F?x=1&y#"'><script>alert(1)</script>` + "\x00\r\n\u202e=é "
)

// world is a node between a provider that knows one charge, ch_lost, and a shop that can be down.
type world struct {
	*nodetest.Node
	t        *testing.T
	shopDown atomic.Bool
	shipped  atomic.Int64
	// shopWantsAnHour makes a shop that is down ask for that wait, which only a person's redrive cuts short.
	shopWantsAnHour atomic.Bool
	// providerStatus is the provider's answer to everything unless it is 0, and providerSlow holds its answers back.
	providerStatus atomic.Int32
	providerSlow   atomic.Bool
	// ahead is how far the clock of the pages has been moved.
	ahead atomic.Int64
}

func start(t *testing.T, admin string) *world {
	t.Helper()
	return startWith(t, admin, "")
}

// startWith takes further sources, as lines of YAML.
func startWith(t *testing.T, admin, sources string) *world {
	t.Helper()
	t.Parallel()
	w := &world{t: t}
	outside := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		for w.providerSlow.Load() && r.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		switch {
		case r.URL.Path == "/shop" && w.shopDown.Load():
			if w.shopWantsAnHour.Load() {
				out.Header().Set("Retry-After", "3600")
			}
			out.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/shop":
			w.shipped.Add(1)
		case w.providerStatus.Load() != 0:
			out.Header().Set("Retry-After", "1")
			out.WriteHeader(int(w.providerStatus.Load()))
		case path.Base(r.URL.Path) == "ch_lost":
			fmt.Fprint(out, `{"id":"ch_lost","object":"charge","status":"paid","amount":700,"currency":"BRL"}`)
		default:
			http.NotFound(out, r)
		}
	}))
	t.Cleanup(outside.Close)
	w.Node = nodetest.Start(t, admin+fmt.Sprintf(`
sources:
  kroko: {provider: krokopay, secrets: [whsec_1], api: {url: %q, key: key, per_minute: 6000}}
  kripto: {provider: kriptogo, secrets: [whsec_2], currency: USDT}
`+sources+`
destinations:
  shop: {url: "%[1]s/shop", secret: whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0, types: [charge.fulfill], retry: [1ms]}
`, outside.URL))
	w.Query.Now = func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
	return w
}

func (w *world) moveClock(by time.Duration) { w.ahead.Add(int64(by)) }

func (w *world) status() status.Status { return w.Monitor.Status(w.t.Context()) }

// holdOld leaves a paid order that is held, since all that is heard of it is a refund, long after the payment.
func (w *world) holdOld(id, order string) {
	w.t.Helper()
	w.Deliver(w.t, "kroko", strings.NewReplacer(`"currency"`, `"amount_refunded":500,"currency"`, "charge.partially_refunded", "charge.refunded").
		Replace(kroko("charge", id, order, "partially_refunded", 10000)))
}

func quoted(text string) []byte {
	data, _ := json.Marshal(text)
	return data
}

// kroko is a KrokoPay webhook in BRL, whose id is evt_, the object's id, _ and the status.
func kroko(kind, id, order, status string, cents int) string {
	return fmt.Sprintf(`{"id":%s,"type":"%s.%s","created_at":"2026-03-02T09:00:00Z","data":{"object":`+
		`{"id":%s,"object":%[2]q,"status":%[3]q,"amount":%[5]d,"currency":"BRL","metadata":{"order_id":%[6]s}}}}`,
		quoted("evt_"+id+"_"+status), kind, status, quoted(id), cents, quoted(order))
}

func (w *world) charge(id, order, status string, cents int) {
	w.t.Helper()
	w.Deliver(w.t, "kroko", kroko("charge", id, order, status, cents))
}

// underpay opens a review for 90 of 100 USDT.
func (w *world) underpay(id string) {
	w.t.Helper()
	w.Deliver(w.t, "kripto", fmt.Sprintf(`{"invoice_id":%s,"status":"PAID","amount":"100","paid_amount":"90"}`, quoted(id)))
}

// kill leaves a paid charge with a dead delivery, and the shop working again.
func (w *world) kill(id, order string) {
	w.t.Helper()
	w.shopDown.Store(true)
	w.charge(id, order, "paid", 4990)
	eventually(w.t, "the delivery dies", func() bool {
		destinations := w.status().Destinations
		return len(destinations) > 0 && destinations[0].Dead == 1 && destinations[0].Retrying == 0
	})
	w.shopDown.Store(false)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// visitor keeps cookies and follows redirects, as a browser does.
type visitor struct {
	t      *testing.T
	base   string
	client *http.Client
}

func (w *world) stranger() *visitor {
	jar, _ := cookiejar.New(nil)
	return &visitor{w.t, w.AdminURL(), &http.Client{Jar: jar, Transport: w.API.HTTP.Transport}}
}

func (w *world) signIn(token string) *visitor {
	w.t.Helper()
	v := w.stranger()
	v.post("/sign-in", url.Values{"token": {token}}).shows(http.StatusOK, "Sign out")
	return v
}

type page struct {
	t       *testing.T
	status  int
	header  http.Header
	address string
	body    string
}

func (v *visitor) get(address string, headers ...string) page {
	v.t.Helper()
	return v.do(http.MethodGet, address, "", headers)
}

func (v *visitor) search(text string) page {
	v.t.Helper()
	return v.get("/search?q=" + url.QueryEscape(text))
}

func (v *visitor) post(address string, fields url.Values, headers ...string) page {
	v.t.Helper()
	return v.do(http.MethodPost, address, fields.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded"))
}

func (v *visitor) do(method, address, form string, headers []string) page {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.base+address, strings.NewReader(form))
	assert.NoError(v.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := v.client.Do(request)
	assert.NoError(v.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	assert.NoError(v.t, err)
	return page{v.t, response.StatusCode, response.Header, response.Request.URL.RequestURI(), string(body)}
}

// submit posts the page's first form whose action begins so.
func (v *visitor) submit(p page, action string, pairs ...string) page {
	v.t.Helper()
	fields := url.Values{"csrf": {p.formToken()}}
	for i := 0; i < len(pairs); i += 2 {
		fields.Set(pairs[i], pairs[i+1])
	}
	return v.post(p.find(`action="(`+action+`[^"]*)"`), fields)
}

func (p page) formToken() string { return cmp.Or(p.findAll(`name="csrf" value="([^"]*)"`)...) }

func (p page) findAll(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(p.body, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

func (p page) find(pattern string) string {
	p.t.Helper()
	found := p.findAll(pattern)
	if len(found) == 0 {
		p.t.Fatalf("%s has nothing like %s: %s", p.address, pattern, p.text())
	}
	return found[0]
}

var tag = regexp.MustCompile(`(?s)<select name="zone">.*?</select>|<[^>]*>`)

func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(p.body, " "))), " ")
}

func (p page) shows(status int, phrases ...string) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("%s was answered %d, want %d: %s", p.address, p.status, status, p.text())
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.text(), phrase) {
			p.t.Errorf("%s does not show %q: %s", p.address, phrase, p.text())
		}
	}
	return p
}

func (p page) hides(phrases ...string) page {
	p.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(p.text(), phrase) {
			p.t.Errorf("%s shows %q: %s", p.address, phrase, p.text())
		}
	}
	return p
}

// fill gives every page something to show, hostile text included.
func (w *world) fill() {
	w.t.Helper()
	w.kill("ch_dead", "ORDER-DEAD")
	w.charge("ch_first", hostile, "failed", 100)
	w.charge(hostile, hostile, "paid", 123456789)
	w.charge(strings.Repeat("long", 120), strings.Repeat("W", 500), "pending", 100)
	w.underpay(hostile)
	w.charge("ch_open", "OPEN", "pending", 100)
	w.holdOld("ch_old", hostile+"old")
	_, err := w.Commands.Grant(w.t.Context(), "support", "", hostile, input.Grant{Product: hostile, Note: hostile})
	assert.NoError(w.t, err)
	w.Deliver(w.t, "kroko", kroko("subscription", "sub_1", "", "past_due", 900), kroko("payout", "po_1", "", "paid", 5000), kroko("charge", "ch_odd", "", "paid", -1))
	w.Deliver(w.t, "kripto", "<script>alert(1)</script>\xff\x1b[2J", `{"invoice_id":"inv_odd","status":"<img src=x onerror=alert(1)>"}`)
}

// crawl follows every link, and gives the pages.
func (v *visitor) crawl() (pages []page) {
	v.t.Helper()
	seen, queue := map[string]bool{"/": true}, []string{"/", "/search?q=" + url.QueryEscape(hostile), "/search?q=nothing"}
	for ; len(queue) > 0; queue = queue[1:] {
		p := v.get(queue[0]).shows(http.StatusOK)
		if !strings.HasPrefix(p.header.Get("Content-Type"), "text/html") {
			continue
		}
		pages = append(pages, p)
		for _, address := range p.findAll(`(?:href|src)="([^"#][^"]*)"`) {
			if !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") {
				v.t.Fatalf("%s refers to %s, which is elsewhere", p.address, address)
			}
			// The menu's links carry each period on to every finance page, which would multiply them.
			if !seen[address] && (!strings.Contains(address, "by=") || strings.Contains(address, "/download")) {
				seen[address], queue = true, append(queue, address)
			}
		}
	}
	return pages
}
