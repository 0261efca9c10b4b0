package main

import (
	"os"
	"strings"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
)

func execute(t *testing.T, args ...string) (said, warned string, err error) {
	t.Helper()
	var out, warnings strings.Builder
	root := rootCommand()
	root.SetOut(&out)
	root.SetErr(&warnings)
	root.SetArgs(args)
	err = root.ExecuteContext(t.Context())
	return out.String(), warnings.String(), err
}

func TestASlipOnTheCommandLineDoesNotPassForAnAnswer(t *testing.T) {
	t.Chdir(t.TempDir())
	n := nodetest.Start(t, "plans: {pro: [price_1]}\nsources: {shop: {provider: krokopay, secrets: [s]}, quiet: {provider: stripe, secrets: [s]}}")
	n.Deliver(t, "shop", `{"id":"evt_1","type":"charge.paid","created_at":"2026-03-01T23:30:00Z","data":{"object":{"id":"ch_1","object":"charge","status":"paid","amount":1000,"currency":"BRL"}}}`)
	const noSource = `there is no source "shopp": --source must be one of: quiet, shop`
	for line, want := range map[string]string{
		"reviews|--source|shopp": noSource, "ledger|balances|--source|shopp": noSource, "show|ch_1|--source|shopp": noSource,
		"reviews|--source|@live": "There are none.", "reviews|--source|@test": "There are none.",
		"reviews|--source|quiet": "There are none.", "ledger|balances|--source|shop": "-10 BRL",
		"show| ch_1\r\n": "charge ch_1 at shop: paid", "show|": "ID is empty", "reviews|accept|": "ID is empty",
		"outbox|pause|": "DESTINATION is empty", "backup|": "FILE is empty", "jobs|run|backup": `no job "backup" is scheduled`,
		"jobs|run|verify": "paystate verify runs one now", "grant|user_8|por": `There is no plan "por", so it was taken as a product's id. The plans are: pro.`,
		"restore|--latest|a.zip": `does not take "a.zip"`,
	} {
		said, _, err := execute(t, append(strings.Split(line, "|"), "--admin", n.AdminURL())...)
		if err != nil {
			said += err.Error()
		}
		if !strings.Contains(said, want) {
			t.Errorf("%q gave %q, want %q", line, said, want)
		}
	}
}

func TestAConfigurationInTheCurrentFolderIsUsedUnlessAnotherIsNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PAYSTATE_CONFIG", "")
	t.Setenv("STRIPE_WEBHOOK_SECRET", "whsec_1")
	expectSource := func(want string, flags ...string) {
		t.Helper()
		said, _, err := execute(t, append([]string{"config", "check"}, flags...)...)
		assert.NoError(t, err)
		if !strings.Contains(said, "/webhooks/"+want+"\n") {
			t.Errorf("the source is not %s:\n%s", want, said)
		}
	}
	expectSource("stripe")
	for _, name := range []string{"paystate", "other"} {
		assert.NoError(t, os.WriteFile(name+".yaml", []byte("sources: {"+name+": {provider: stripe, secrets: [s]}}"), 0o600))
	}
	expectSource("paystate")
	expectSource("other", "--config", "other.yaml")
}

func TestAFaultyConfigurationDoesNotKeepCommandsFromANamedNode(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PAYSTATE_CONFIG", "")
	t.Setenv("PAYSTATE_ADMIN_URL", "")
	const settings = "sources: {shop: {provider: stripe, secrets: [s]}}\nadmin: {tokens: [{name: a, role: write, token: admin_secret}]}\n"
	n := nodetest.Start(t, settings)
	for fault, token := range map[string]string{"plans: [": "admin_secret", "plams: {}": ""} {
		t.Setenv("PAYSTATE_TOKEN", token)
		assert.NoError(t, os.WriteFile("paystate.yaml", []byte(settings+fault), 0o600))
		said, warned, err := execute(t, "reviews", "--admin", n.AdminURL())
		if err != nil || !strings.Contains(said, "There are none.") || !strings.Contains(warned, "line 3") {
			t.Errorf("with %q it gave %v:\n%s%s", fault, err, warned, said)
		}
		// The default address could be another node's.
		if _, _, err := execute(t, "reviews"); err == nil || !strings.Contains(err.Error(), "line 3") || !strings.Contains(err.Error(), "--admin") {
			t.Errorf("with %q and no address it gave %v", fault, err)
		}
	}
}

func TestMoneyIsShownWithItsCurrencyAndWithoutWhatIsUnknown(t *testing.T) {
	ten, usd, ref := new(assert.Must(domain.ParseAmount("10"))), new("USD"), new("A")
	for want, o := range map[string]domain.Object{
		"paid 10 USD":                         {Kind: domain.Order, AmountPaid: ten, Currency: usd, OrderRef: ref},
		"amount 10 USD, received 10, order A": {Kind: domain.Charge, Amount: ten, AmountReceived: ten, Currency: usd, OrderRef: ref},
		"amount unknown":                      {Kind: domain.Charge},
	} {
		assert.Same(t, "the money", describeMoney(o), want)
	}
}
