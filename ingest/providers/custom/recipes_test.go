package custom

import (
	"fmt"
	"os"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/provider"
)

// listOfOne does for a test what the configuration's loader does: where a list belongs, one value stands for a list of it.
func listOfOne(node *yaml.Node, key string, inCondition bool) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			listOfOne(child, node.Content[i-1].Value, key == "when")
		} else if child.Kind == yaml.MappingNode {
			listOfOne(child, "", false)
		}
	}
	isSection := node.Kind == yaml.MappingNode && (key == "charge" || key == "refund" || key == "dispute")
	if isSection || node.Kind == yaml.ScalarNode && (inCondition || key == "types" || isPath(node.Value)) {
		one := *node
		*node = yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{&one}}
	}
}

// recipe reads as a source does that is configured by one of the manual's recipes.
func recipe(t *testing.T, name string) provider.Description {
	t.Helper()
	text, err := os.ReadFile("../../../docs/providers/recipes/" + name + ".yaml")
	var document yaml.Node
	if err == nil {
		err = yaml.Unmarshal(text, &document)
	}
	listOfOne(&document, "", false)
	var file struct{ Sources map[string]*keys }
	if err != nil || document.Decode(&file) != nil {
		t.Fatal(err, document.Decode(&file))
	}
	return provider.Description{Name: name, Read: mapped{file.Sources[name].Mapping()}.Read}
}

func lemon(second int, name, kind, attributes string) ingest.Listed {
	return at.Webhook(at.Object{
		"meta": `{"event_name":` + at.Text(name) + `,"custom_data":{"order_id":"o1","user_id":"u1"}}`,
		"data": fmt.Sprintf(`{"type":%q,"id":"1","attributes":{"test_mode":false,"updated_at":%s,%s}}`, kind, at.ISO(second), attributes),
	})
}

func TestLemonSqueezyOrders(t *testing.T) {
	order := func(second int, status, money string) ingest.Listed {
		return lemon(second, "order_created", "orders", `"identifier":"p1","currency":"EUR","status":"`+status+`",`+money)
	}
	const money = `"subtotal":1000,"tax":200,"total":1200`
	const undone = "refunds EUR=10, sales EUR=-10"
	at.RunHistories(t, recipe(t, "lemonsqueezy"), input.Settings{}, []at.History{{
		Name: "a fraction of a cent", Events: []ingest.Listed{order(0, "paid", `"subtotal":1500,"tax":359.76,"total":1859.76`)},
		Objects: "p1 paid order=o1", Balances: "provider EUR=15, sales EUR=-15", Facts: at.Shipped,
	}, {
		Name: "fraudulent", Events: []ingest.Listed{order(0, "fraudulent", money)},
		Objects: "p1 refunded order=o1", Balances: undone, Facts: map[domain.FactType]int{domain.OrderFulfill: 0},
	}, {
		Name: "found fraudulent later", Events: []ingest.Listed{order(0, "paid", money), order(9, "fraudulent", money)},
		Objects: "p1 refunded order=o1", Balances: undone,
	}, {
		Name: "a refund gives its tax back", Events: []ingest.Listed{order(0, "paid", money), order(9, "partial_refund", money+`,"refunded_amount":300`)},
		Objects: "p1 partially_refunded order=o1", Balances: "provider EUR=7.5, refunds EUR=2.5, sales EUR=-10",
	}})
}

func TestLemonSqueezyPauses(t *testing.T) {
	for attributes, want := range map[string]string{
		`"status":"paused","pause":{"mode":"free"}`: "3", `"status":"paused","pause":{"mode":"void"}`: "",
		`"status":"expired","pause":{"mode":"free"}`: "", `"status":"active","pause":null,"renews_at":"soon"`: "3",
	} {
		l := at.NewLedger(t, recipe(t, "lemonsqueezy"), input.Settings{})
		_ = l.Hear(lemon(0, "subscription_updated", "subscriptions", `"variant_id":3,`+attributes))
		if got := l.Access("u1"); got != want {
			t.Errorf("%s gives access to %q, want %q", attributes, got, want)
		}
	}
}

func TestPaystackRefundsWithNoReference(t *testing.T) {
	hook := func(name, data string) ingest.Listed {
		return at.Webhook(at.Object{"event": at.Text(name), "data": `{"domain":"live","currency":"NGN",` + data + `}`})
	}
	refund := func(amount, more string) ingest.Listed {
		return hook("refund.processed", `"transaction_reference":"o1","refund_reference":null,"amount":"`+amount+`"`+more)
	}
	paid := hook("charge.success", `"status":"success","reference":"o1","amount":9000`)
	const twenty = "provider NGN=70, refunds NGN=20, sales NGN=-90"
	at.RunHistories(t, recipe(t, "paystack"), input.Settings{}, []at.History{{
		Name: "equal ones are told apart by their ids", Events: []ingest.Listed{paid, refund("1000", `,"id":1`), refund("1000", `,"id":2`)},
		Objects: "o1 partially_refunded order=o1", Balances: twenty,
	}, {
		Name:    "or by anything else, and a person checks the total",
		Events:  []ingest.Listed{paid, refund("1000", `,"merchant_note":"a"`), refund("1000", `,"merchant_note":"b"`)},
		Objects: "o1 partially_refunded order=o1 review=amount_missing", Balances: twenty,
	}, {
		Name: "a full refund leaves no doubt", Events: []ingest.Listed{paid, refund("9000", "")},
		Objects: "o1 refunded order=o1", Balances: "refunds NGN=90, sales NGN=-90",
	}})
}

func TestOnlyAPaymentsOwnEventIsItsSuccess(t *testing.T) {
	const paid = `{"id":"p1","state":"done","amount":2500,"currency":"usd"`
	for name, c := range map[string]struct {
		body at.Object
		want bool
	}{
		"paid":                {event(0, "payment.done", paid+`}`), true},
		"with a refund total": {event(0, "payment.changed", paid+`,"refunded":5}`), false},
		"named as a refund":   {event(0, "payment.refund_started", paid+`}`), false},
		"with a dispute":      {event(0, "payment.changed", paid+`,"case":"d1","of":"p1"}`), false},
	} {
		r, _ := mapped{parseKeys(t, acme).Mapping()}.Read([]byte(c.body.String()), input.Settings{})
		if r.Succeeded != c.want || r.ObjectID != "p1" {
			t.Errorf("%s: %+v", name, r)
		}
	}
}
