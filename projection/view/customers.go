package view

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"

	"modernc.org/sqlite"

	"github.com/paystate/paystate/domain"
)

// The fold never goes back over a customer's past orders and renewals. What they inherit from a later link, or from their
// subscription, is joined here. In these fragments of SQL, # stands for a row of objects.
const (
	namedCustomer  = "iif(#.names_customer, #.customer_ref, NULL)"
	linkedCustomer = `(SELECT l.customer_ref FROM objects AS l INDEXED BY objects_by_id
		WHERE l.id = #.customer_id AND l.source = #.source AND l.kind = 'provider_customer')`
)

func sqlFor(row, fragment string) string { return strings.ReplaceAll(fragment, "#", row) }

var (
	payerCustomer = "coalesce(" + namedCustomer + ", (SELECT " + sqlFor("s", "coalesce("+namedCustomer+", "+linkedCustomer+", #.customer_ref)") +
		` FROM objects AS s INDEXED BY objects_by_id WHERE s.id = #.subscription_id AND s.source = #.source AND s.kind = 'subscription'), ` +
		linkedCustomer + ", #.customer_ref)"

	// customerColumn is an object's customer. An order follows the charge from which it took its own.
	customerColumn = sqlFor("objects", "iif(#.kind = 'order', coalesce((SELECT "+sqlFor("c", payerCustomer)+
		` FROM objects AS c INDEXED BY objects_by_order WHERE c.order_key = order_key(#.id) AND c.order_ref = #.id AND c.kind = 'charge'
		AND c.test = #.test AND c.customer_ref IS #.customer_ref LIMIT 1), #.customer_ref), `+payerCustomer+")")
)

// maybeOfCustomer selects every object that may be a customer's, and some that are not. It takes the reference twice.
const maybeOfCustomer = `(WITH
	own AS MATERIALIZED (SELECT number, source, kind, id FROM objects INDEXED BY objects_by_customer_ref
		WHERE customer_ref = ? AND kind IN ('provider_customer', 'subscription')),
	linked AS MATERIALIZED (SELECT o.number, o.source, o.kind, o.id, o.order_ref FROM own CROSS JOIN objects AS o INDEXED BY objects_by_customer
		ON o.customer_id = own.id AND o.source = own.source WHERE own.kind = 'provider_customer'),
	heirs AS MATERIALIZED (SELECT number, order_ref FROM linked UNION ALL
		SELECT o.number, o.order_ref FROM (SELECT source, kind, id FROM own UNION SELECT source, kind, id FROM linked) AS s
		CROSS JOIN objects AS o INDEXED BY objects_by_subscription ON o.subscription_id = s.id AND o.source = s.source WHERE s.kind = 'subscription')
	SELECT number FROM objects INDEXED BY objects_by_customer_ref WHERE customer_ref = ?
	UNION ALL SELECT number FROM heirs
	UNION ALL SELECT o.number FROM heirs CROSS JOIN objects AS o INDEXED BY objects_by_id ON o.id = heirs.order_ref WHERE o.kind = 'order')`

func init() {
	sqlite.MustRegisterDeterministicScalarFunction("order_key", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		ref, _ := args[0].(string)
		return orderKey(ref), nil
	})
}

// CustomersWithID gives the customers that a provider's customer id stands for.
func (v *View) CustomersWithID(ctx context.Context, id string) ([]domain.Key, error) {
	return all(ctx, v, func(rows *sql.Rows) (domain.Key, error) {
		var ref string
		var test bool
		err := rows.Scan(&ref, &test)
		return domain.SpanningKey(domain.Customer, ref, test), err
	}, `SELECT DISTINCT ref, test FROM (SELECT `+customerColumn+` AS ref, test FROM objects INDEXED BY objects_by_customer
		WHERE customer_id = ? AND status != '' ORDER BY number DESC LIMIT ?) WHERE ref IS NOT NULL`, id, MaxLimit)
}
