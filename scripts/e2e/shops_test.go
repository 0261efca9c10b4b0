package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// product is what docs/take-a-payment.md starts, from the same files but on free ports: a node, the sandbox and a shop.
type product struct {
	t                   *testing.T
	node                *rig.Node
	shop                *rig.Process
	shopURL, sandboxURL string
	env                 []string
}

func shopCommand(t *testing.T, language string) []string {
	dir := filepath.Join(root, "examples", language)
	if language == "node" {
		readText(t, dir, "shop.js") // so that go test's cache depends on them
		readText(t, dir, "paystate.js")
		if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil && os.Getenv("CI") == "" {
			t.Skip("run npm ci in examples/node first")
		}
		return []string{"node", filepath.Join(dir, "shop.js")}
	}
	readText(t, dir, "main.go")
	readText(t, dir, "paystate.go")
	program := filepath.Join(t.TempDir(), "shop")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, dir).CombinedOutput()
	assert.Equal(t, "the compiler's output", string(output), "")
	assert.NoError(t, err)
	return []string{program}
}

// startProduct also has sources for two providers that the shop knows nothing of.
func startProduct(t *testing.T, language string) *product {
	command, shop, sandbox, dir := shopCommand(t, language), rig.FreeAddress(), rig.FreeAddress(), t.TempDir()
	ports := strings.NewReplacer("127.0.0.1:3000", shop, "127.0.0.1:8090", sandbox)
	settings := ports.Replace(readText(t, root, "examples/paystate.yaml"))
	settings = strings.Replace(settings, "sources:\n", fmt.Sprintf(`sources:
  paypal: {provider: paypal, environment: test, webhook_id: W, certificate_file: paypal.pem}
  razorpay: {provider: razorpay, environment: test, secrets: [%s]}
`, rig.Secret), 1)
	settings = strings.Replace(settings, "[price_pro]", "[price_pro, P-YEAR, plan_pro]", 1)
	p := &product{t: t, node: newNode(t, ""), shopURL: "http://" + shop, sandboxURL: "http://" + sandbox}
	settings = strings.Replace(settings, "admin:\n", "admin:\n  listen: "+p.node.Admin+"\n", 1) + "    retry: [" + strings.Repeat("1s, ", 90) + "]\n"
	assert.NoError(t, os.WriteFile(p.node.ConfigFile(), []byte("listen: "+p.node.Listen+"\n"+settings), 0o600))
	writeIdentity(t, filepath.Join(p.node.Dir, "paypal"))

	p.env = regexp.MustCompile(`[A-Z_]+=\S+`).FindAllString(ports.Replace(readText(t, root, "examples/sandbox.env")), -1)
	p.env = append(p.env, "PAYSTATE_CONFIG="+p.node.ConfigFile(), "PAYSTATE_URL=http://"+p.node.Admin, "DATABASE="+filepath.Join(dir, "shop.db"),
		"PORT="+strings.TrimPrefix(shop, "127.0.0.1:"))
	p.node.Env, p.node.Token = p.env, "sandbox-admin"
	assert.NoError(t, p.node.Start(t.Context()))
	box := &rig.Process{Command: []string{binaries.Paystate, "sandbox", "--listen", sandbox}, Env: p.env, LogFile: filepath.Join(dir, "sandbox.log")}
	p.shop = &rig.Process{Command: command, Env: p.env, LogFile: filepath.Join(dir, "shop.log")}
	logOnFailure(t, "the sandbox", box)
	logOnFailure(t, "the shop", p.shop)
	assert.NoError(t, box.Launch())
	p.startShop()
	eventually(t, "the sandbox is up", func() bool { return strings.Contains(box.Log(), "The sandbox is at") })
	return p
}

func (p *product) startShop() {
	assert.NoError(p.t, p.shop.Launch())
	eventually(p.t, "the shop is up", func() bool {
		_, _, err := rig.Request(p.t.Context(), http.MethodGet, p.shopURL, http.Header{}, nil)
		return err == nil
	})
}

// visit follows redirects as the user's browser would, and gives the last page with its address.
func (p *product) visit(user, method, address string) (page, last string) {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.t.Context(), method, address, nil)
	assert.NoError(p.t, err)
	request.AddCookie(&http.Cookie{Name: "user", Value: user})
	response, err := rig.HTTP.Do(request)
	assert.NoError(p.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	assert.NoError(p.t, err)
	return string(body), response.Request.URL.String()
}

// pay presses one of the shop's buttons and then the provider's, and gives the id of what that made.
func (p *product) pay(user, button string) (id string) {
	p.t.Helper()
	_, checkout := p.visit(user, http.MethodPost, p.shopURL+button)
	thanks, address := p.visit(user, http.MethodPost, checkout)
	expectText(p.t, thanks, "Thank you")
	_, session, _ := strings.Cut(address, "session=")
	_, answer, err := p.node.Call(p.t.Context(), http.MethodPost, "/v1/sources/stripe/confirm", fmt.Appendf(nil, `{"id":%q}`, session))
	assert.NoError(p.t, err)
	var made struct{ Charge, Subscription struct{ ID string } }
	assert.NoError(p.t, json.Unmarshal(answer, &made))
	return cmp.Or(made.Subscription.ID, made.Charge.ID)
}

func (p *product) control(method, path, body string) {
	p.t.Helper()
	status, answer, err := rig.Request(p.t.Context(), method, p.sandboxURL+"/control"+path, http.Header{}, []byte(body))
	assert.NoError(p.t, err)
	if status >= http.StatusMultipleChoices {
		p.t.Fatalf("the sandbox answered %s with %d: %s", path, status, answer)
	}
}

// book waits until the node has booked all that the sandbox has to send.
func (p *product) book() {
	p.t.Helper()
	p.control(http.MethodPost, "/drain", "")
	assert.NoError(p.t, p.node.Settle(p.t.Context()))
}

// settle also waits until the shop has accepted every fact.
func (p *product) settle() {
	p.t.Helper()
	p.book()
	eventually(p.t, "the shop has accepted every fact", func() bool {
		d := list[struct{ Waiting, Retrying int }](p.t, p.node, "/v1/destinations")[0]
		return d.Waiting+d.Retrying == 0
	})
}

func (p *product) expectPage(user, path, text string) {
	p.t.Helper()
	page, _ := p.visit(user, http.MethodGet, p.shopURL+path)
	expectText(p.t, page, text)
}

func (p *product) shipments() int { return strings.Count(p.shop.Log(), `ship "`) }

func TestTheExampleShops(t *testing.T) {
	t.Parallel()
	for _, language := range []string{"node", "go"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			p := startProduct(t, language)
			for _, step := range []func(*product){sellsMugsAndCredit, neverShipsARefundedOrderOnARetry, sellsAPlan, knowsWhoHasAccess} {
				step(p)
			}
			if language == "node" {
				runsThePagesCommands(p)
			}
		})
	}
}

func TestTheNodeShopsPaystateSideIsUnderSixtyLines(t *testing.T) {
	t.Parallel()
	if lines := strings.Count(readText(t, root, "examples/node/paystate.js"), "\n"); lines >= 60 {
		t.Errorf("it has %d lines", lines)
	}
}

func sellsMugsAndCredit(p *product) {
	p.pay("ana", "/buy?sku=mug")
	p.pay("ana", "/buy?sku=mug")
	topUp := p.pay("ana", "/buy?sku=wallet")
	_, unpaid := p.visit("ana", http.MethodPost, p.shopURL+"/buy?sku=mug")
	p.expectPage("ana", "/thanks?session="+regexp.MustCompile(`cs_\w+`).FindString(unpaid), "has not arrived")
	p.settle()
	p.expectPage("ana", "/", "Mugs: 2. Wallet: $50.00.")
	p.expectPage("bo", "/", "Mugs: 0. Wallet: $0.00.")

	p.control(http.MethodPost, "/stripe/charges/"+topUp+"/refund", `{"amount": "12.50"}`)
	p.settle()
	p.expectPage("ana", "/", "Wallet: $37.50.")

	forged := `{"source":"@test","data":{"kind":"order","id":"forged","version":1,"status":"paid","released":true,"amount_paid":"1"}}`
	status, _, err := rig.Request(p.t.Context(), http.MethodPost, p.shopURL+"/paystate", http.Header{}, []byte(forged))
	assert.NoError(p.t, err)
	assert.Equal(p.t, "the answer to an unsigned fact", status, http.StatusInternalServerError)
	assert.Equal(p.t, "shipments", p.shipments(), 3)
}

// neverShipsARefundedOrderOnARetry has the shop down until after the refund, so order.fulfill can reach it before order.revoked.
func neverShipsARefundedOrderOnARetry(p *product) {
	before := p.shipments()
	run(p.t, p.node, 0, "outbox", "pause", "shop")
	refunded, wonBack := p.pay("cy", "/buy?sku=mug"), p.pay("cy", "/buy?sku=mug")
	p.shop.Kill()
	run(p.t, p.node, 0, "outbox", "resume", "shop")
	for _, action := range []string{refunded + "/refund", wonBack + "/dispute", wonBack + "/win_dispute"} {
		p.control(http.MethodPost, "/stripe/charges/"+action, "")
		p.book()
	}
	p.startShop()
	p.settle()
	assert.Equal(p.t, "shipments", p.shipments(), before+1)
	p.expectPage("cy", "/", "Mugs: 1.")
}

func sellsAPlan(p *product) {
	p.expectPage("di", "/pro", "needs the Pro plan")
	p.control(http.MethodPut, "/faults", `{"drop": 1}`) // the thank-you page alone must unlock the plan
	subscription := p.pay("di", "/subscribe")
	p.expectPage("di", "/pro", "Welcome to Pro")
	p.control(http.MethodPut, "/faults", `{}`)
	p.control(http.MethodPost, "/stripe/subscriptions/"+subscription+"/cancel", "")
	p.book()
	p.expectPage("di", "/pro", "needs the Pro plan")
}

// runsThePagesCommands runs each curl command of the shop's pages as it is written.
func runsThePagesCommands(p *product) {
	_, checkout := p.visit("user_7", http.MethodPost, p.shopURL+"/buy?sku=mug")
	p.visit("user_7", http.MethodPost, checkout)
	local := strings.NewReplacer("127.0.0.1:8081", p.node.Admin, "cs_...", regexp.MustCompile(`cs_\w+`).FindString(checkout), "curl ", "curl -sS --fail-with-body ")
	pages := readText(p.t, root, "docs/take-a-payment.md") + readText(p.t, root, "docs/customers.md")
	commands := regexp.MustCompile("(?s)```sh\n(curl .*?)```").FindAllStringSubmatch(pages, -1)
	assert.Equal(p.t, "commands", len(commands), 5)
	for i, want := range []string{"event_id", `"status":"paid"`, "inactive", "inactive", "event_id"} {
		expectText(p.t, shell(p.t, local.Replace(commands[i][1]), p.env...), want)
	}
	p.expectPage("user_7", "/pro", "Welcome to Pro")
}
