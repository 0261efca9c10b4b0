package mirror_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
)

// documented gives the query that follows a comment on the mirror's page, with each row as one text.
func documented(t *testing.T, comment string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/mirror.md")
	assert.NoError(t, err)
	_, rest, found := strings.Cut(string(page), "-- "+comment)
	if !found {
		t.Fatalf("the page has no query for %q", comment)
	}
	query, _, _ := strings.Cut(rest, ";")
	return "SELECT found::text FROM (--" + query + ") AS found ORDER BY 1"
}

func documentedQueriesAreRight(t *testing.T, b *books, db database) {
	b.mirror("a", db.address)
	daysAgo := func(days int) string { return time.Now().AddDate(0, 0, -days).Format(time.RFC3339) }
	subscribe := func(source, id, product, amount, period string, started int, status string) {
		b.tell(source, domain.Subscription, id, fmt.Sprintf(`{"status":%s,"customer_ref":"user_%s","amount":%q,"currency":"EUR","period":%s,`+
			`"started_at":%q,"terms":{"items":[{"price":%q,"quantity":1}]}}`, status, id, amount, period, daysAgo(started), product))
	}
	const monthly, quarterly, yearly = `{"interval":"month","count":1}`, `{"interval":"month","count":3}`, `{"interval":"year","count":1}`
	subscribe("shop", "a", "pro", "10", monthly, 90, `"active"`)
	subscribe("shop", "b", "team", "240", yearly, 90, `"active"`)
	subscribe("shop", "c", "pro", "27", quarterly, 3, `"active"`)
	subscribe("shop", "d", "pro", "10", monthly, 3, `"trialing"`)
	subscribe("shop", "e", "pro", "10", monthly, 90, `"canceled","ended_at":"`+daysAgo(5)+`"`)
	subscribe("shop", "f", "pro", "10", monthly, 90, `"canceled","ended_at":"`+daysAgo(60)+`"`)
	subscribe("trial", "g", "pro", "10", monthly, 90, `"active"`)
	pay := func(source, id, more string) {
		b.tell(source, domain.Charge, id, `{"status":"paid","currency":"EUR",`+more+`}`)
	}
	pay("shop", "ch_1", `"amount":"10","subscription_id":"a"`)
	pay("shop", "ch_2", `"amount":"10","subscription_id":"e","refunded_total":"4"`)
	pay("shop", "ch_3", `"amount":"240","subscription_id":"b","tax":"40"`)
	pay("shop", "ch_4", `"amount":"5","metadata":{"sku":"pack"},"order_ref":"A-1"`)
	pay("trial", "ch_5", `"amount":"10","subscription_id":"g"`)

	db.await(documented(t, "Monthly recurring revenue"), "(EUR,39.00)")
	db.await(documented(t, "Churn"), "(1,3,33.3)")
	db.await(documented(t, "Revenue by product"), "(pack,EUR,5)", "(pro,EUR,16)", "(team,EUR,200)")
	db.await("SELECT concat_ws('|', id, status, access->0->>'product') FROM paystate.customers WHERE id = 'user_b'", "user_b|active|team")
	db.await("SELECT concat_ws('|', id, released) FROM paystate.orders", "A-1|t")
	db.await("SELECT concat_ws('|', type, amount) FROM paystate.movements WHERE object_id = 'ch_2' ORDER BY 1", "order_paid|10", "refund|4")
}

func format1IsMigrated(t *testing.T, b *books, db database) {
	old, err := os.ReadFile("testdata/format1.sql")
	assert.NoError(t, err)
	script := "CREATE SCHEMA paystate; SET LOCAL search_path = paystate;" + string(old) + "INSERT INTO progress (format) VALUES (1);"
	for relation := range strings.SplitSeq("TABLE progress,TABLE charges,TABLE orders,TABLE subscriptions,TABLE payouts,"+
		"TABLE transactions,TABLE entries,TABLE reviews,VIEW balances", ",") {
		script += "COMMENT ON " + relation + " IS 'Written by paystate. Do not change it.';"
	}
	db.exec(script + "CREATE VIEW public.mine AS SELECT id FROM charges")
	b.tell("shop", domain.Charge, "ch_1", `{"status":"paid","amount":"7","currency":"EUR","customer_ref":"user_1"}`)
	b.mirror("a", db.address)
	db.await("SELECT concat_ws('|', id, customer_ref) FROM mine JOIN paystate.charges USING (id)", "ch_1|user_1")
}
