package mirror_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/pgtest"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/internal/booktest"
	"github.com/paystate/paystate/projection/mirror"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
)

func TestMain(m *testing.M) {
	tuning.MirrorEvery = 40 * time.Millisecond
	os.Exit(m.Run())
}

// books is a store with a projector, whose events are readings as JSON.
type books struct {
	t         *testing.T
	store     *store.Store
	projector *projection.Projector
	events    int
}

// background runs work until the test ends, or until stop.
func background(t *testing.T, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func newBooks(t *testing.T) *books {
	b := &books{t: t, store: booktest.Open(t, t.TempDir(), "")}
	v, err := view.Open(t.TempDir(), booktest.Silent)
	assert.NoError(t, err)
	t.Cleanup(func() { v.Close() })
	b.projector = projection.New(projection.Options{
		Streams: b.store, View: v, Node: "a", Log: booktest.Silent, Knows: func(string) bool { return true },
		Read: func(e input.Event) (r input.Reading, err error) { return r, json.Unmarshal(e.Body, &r) },
	})
	background(t, b.projector.Run)
	return b
}

// tell books an event about one object, in a commit of its own.
func (b *books) tell(source string, kind domain.Kind, id, snapshot string) {
	b.t.Helper()
	b.events++
	name, _ := json.Marshal(id)
	body := fmt.Sprintf(`{"kind":%q,"object_id":%s,"at":"2026-03-02T09:00:00Z","snapshots":[%s]}`, kind, name, snapshot)
	_, err := b.store.Append(b.t.Context(), input.Event{
		Source: source, ID: fmt.Sprint(b.events), Origin: input.FromWebhook, Settings: input.Settings{Provider: "any", Test: source == "trial"},
		Body: []byte(body),
	})
	assert.NoError(b.t, err)
	assert.NoError(b.t, b.projector.CatchUp(b.t.Context()))
}

// sell books n payments of 1.01 EUR.
func (b *books) sell(n int) {
	b.t.Helper()
	for range n {
		b.tell("shop", domain.Charge, fmt.Sprint("ch_", b.events), `{"status":"paid","amount":"1.01","currency":"EUR"}`)
	}
}

func (b *books) mirror(node, address string) (m *mirror.Mirror, stop func()) {
	m = mirror.New(mirror.Options{
		Journal: b.store, Projector: b.projector, Postgres: address, Schema: "paystate", Node: node, Log: booktest.Silent,
	})
	return m, background(b.t, m.Run)
}

type database struct {
	t *testing.T
	*pgtest.Server
	name, address string
}

func newDatabase(t *testing.T, server *pgtest.Server) database {
	name, err := server.NewDatabase(t.Context())
	assert.NoError(t, err)
	return database{t, server, name, server.Address(name)}
}

func (d database) exec(statements string) {
	d.t.Helper()
	assert.NoError(d.t, d.Exec(d.t.Context(), d.name, statements))
}

// await waits for a query to give these lines.
func (d database) await(query string, want ...string) {
	d.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		got, err := d.Lines(d.t.Context(), d.name, query)
		if err == nil && slices.Equal(got, want) {
			return
		} else if time.Now().After(deadline) {
			d.t.Fatalf("%s gave %q, %v; want %q", query, got, err, want)
		}
	}
}

func (d database) awaitSales(n int) {
	d.t.Helper()
	d.await(`SELECT concat_ws(' ', balance, (SELECT count(*) FROM paystate.charges)) FROM paystate.balances WHERE account = 'provider'`,
		fmt.Sprintf("%d.%02d %d", n*101/100, n*101%100, n))
}

func awaitFault(t *testing.T, m *mirror.Mirror, phrase string) {
	t.Helper()
	booktest.Until(t, "the status says "+phrase, func() bool { return strings.Contains(fmt.Sprint(m.Status().Fault), phrase) })
}

func awaitCurrent(t *testing.T, m *mirror.Mirror, b *books) {
	t.Helper()
	booktest.Until(t, "the mirror is current", func() bool {
		s := m.Status()
		return s.Fault == nil && !s.Behind && s.Event == uint64(b.events)
	})
}

func TestOnARealPostgreSQL(t *testing.T) {
	server := pgtest.ForTest(t)
	for name, test := range map[string]func(*testing.T, *books, database){
		"the page's queries are right":         documentedQueriesAreRight,
		"tables of format 1 are migrated":      format1IsMigrated,
		"the tables hold the books":            tablesHoldTheBooks,
		"nodes take turns":                     nodesTakeTurns,
		"a node with a stale position":         staleNodeIsFenced,
		"dropped tables are rebuilt":           droppedTablesAreRebuilt,
		"another journal replaces it":          anotherJournalReplacesIt,
		"the merchant's tables are left alone": merchantsTablesAreLeftAlone,
	} {
		t.Run(name, func(t *testing.T) { test(t, newBooks(t), newDatabase(t, server)) })
	}
	t.Run("a crash of the server", func(t *testing.T) {
		b, db := newBooks(t), newDatabase(t, server)
		m, _ := b.mirror("a", db.address)
		b.sell(3)
		assert.NoError(t, server.Crash())
		b.sell(3)
		awaitFault(t, m, "failed to connect")
		assert.NoError(t, server.Start())
		db.awaitSales(6)
		awaitCurrent(t, m, b)
	})
}

func tablesHoldTheBooks(_ *testing.T, b *books, db database) {
	b.mirror("a", db.address)
	const odd = "a\x00'\\u0000\"; --"
	b.tell("shop", domain.Charge, odd, `{"status":"underpaid","amount":"10","received":"0.000000000000000001","currency":"ETH"}`)
	b.tell("trial", domain.Charge, "ch_2", `{"status":"paid","amount":"5","currency":"EUR","aliases":["cs_2"]}`)
	b.tell("shop", domain.Subscription, "sub_1", `{"status":"active"}`)
	b.tell("shop", domain.Payout, "po_1", `{"status":"paid","amount":"3","currency":"ETH"}`)
	db.await("SELECT concat_ws('|', id, test, status, amount_received, aliases) FROM paystate.charges ORDER BY number",
		"a␀'\\u0000\"; --|f|underpaid|0.000000000000000001", "ch_2|t|paid|5|{cs_2}")
	db.await("SELECT concat_ws('|', id, status, renewals) FROM paystate.subscriptions", "sub_1|active|0")
	db.await("SELECT concat_ws('|', id, status, amount) FROM paystate.payouts", "po_1|paid|3")
	db.await("SELECT concat_ws('|', test, balance) FROM paystate.balances WHERE account = 'provider' ORDER BY test",
		"f|-2.999999999999999999", "t|5")
	db.await("SELECT concat_ws('|', reason, action) FROM paystate.reviews", "underpaid")

	b.tell("shop", domain.Charge, odd, `{"all_returned":true}`)
	db.await("SELECT concat_ws('|', reason, action, resolved_at IS NULL) FROM paystate.reviews", "underpaid|cleared|f")
	db.await("SELECT amount_refunded::text FROM paystate.charges ORDER BY number", "0.000000000000000001", "0")

	b.tell("shop", domain.Charge, "ch_3", `{"status":"paid","amount":"7","currency":"EUR","order_ref":"A-1","customer_id":"cus_1"}`)
	b.tell("shop", domain.Transaction, "txn_1", `{"currency":"USD","payout_id":"po_1","movement":{"cause":"payment","category":"charge",`+
		`"amount":"8","fee":"0.5","charge_id":"ch_3","original":{"amount":"7","currency":"EUR"},"at":"2026-03-02T08:00:00Z"}}`)
	b.tell("shop", domain.Transaction, "txn_without_figures", `{"payout_id":"po_1"}`)
	db.await(`SELECT concat_ws('|', o.id, o.status, o.amount_paid, c.customer_id, t.net, t.original->>'amount', t.payout_id)
		FROM paystate.orders o JOIN paystate.charges c ON c.order_ref = o.id JOIN paystate.transactions t ON t.charge_id = c.id`,
		"A-1|paid|7|cus_1|7.5|7|po_1")
	db.await("SELECT id FROM paystate.transactions", "txn_1")
}

func nodesTakeTurns(t *testing.T, b *books, db database) {
	stops := map[string]func(){}
	for _, node := range []string{"a", "b", "c"} {
		_, stops[node] = b.mirror(node, db.address)
	}
	last, _ := b.mirror("d", db.address)
	for round := 1; round <= 3; round++ {
		b.sell(15)
		db.awaitSales(15 * round)
		awaitCurrent(t, last, b)
		if stop := stops[last.Status().Writer]; stop != nil {
			stop()
		}
	}
}

// staleNodeIsFenced has two nodes read the same position, and wait at the same row to write the same commits.
func staleNodeIsFenced(t *testing.T, b *books, db database) {
	first, _ := b.mirror("a", db.address)
	second, _ := b.mirror("b", db.address)
	b.sell(1)
	awaitCurrent(t, first, b)
	awaitCurrent(t, second, b)
	conn, err := pgx.Connect(t.Context(), db.address)
	assert.NoError(t, err)
	_, err = conn.Exec(t.Context(), "BEGIN; SELECT FROM paystate.progress FOR UPDATE")
	assert.NoError(t, err)
	// This commit has no entry, whose unique id would be a second guard.
	b.tell("shop", domain.Subscription, "sub_1", `{"status":"active"}`)
	db.await("SELECT count(*)::text FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()", "2")
	_, err = conn.Exec(t.Context(), `CREATE TABLE writes (id text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.writes VALUES (NEW.id); RETURN NEW; END';
		CREATE TRIGGER note AFTER INSERT ON paystate.subscriptions FOR EACH ROW EXECUTE FUNCTION note(); COMMIT`)
	assert.NoError(t, err)
	assert.NoError(t, conn.Close(t.Context()))
	awaitCurrent(t, first, b)
	awaitCurrent(t, second, b)
	db.await("SELECT id FROM writes", "sub_1")
}

func droppedTablesAreRebuilt(_ *testing.T, b *books, db database) {
	b.mirror("a", db.address)
	for i, damage := range []string{
		"DROP SCHEMA paystate CASCADE", "DROP TABLE paystate.entries CASCADE",
		"CREATE VIEW mine AS SELECT id FROM paystate.charges; DELETE FROM paystate.charges; DELETE FROM paystate.progress",
	} {
		b.sell(4)
		db.awaitSales(4 * (i + 1))
		db.exec(damage)
		db.awaitSales(4 * (i + 1))
	}
	db.await("SELECT count(*)::text FROM mine", "12")
}

func anotherJournalReplacesIt(t *testing.T, b *books, db database) {
	_, stop := b.mirror("a", db.address)
	b.sell(5)
	db.awaitSales(5)
	db.exec("UPDATE paystate.progress SET checked_at = now() - interval '1 day'")
	db.await("SELECT (checked_at > now() - interval '1 hour')::text FROM paystate.progress", "true")
	stop()
	// The time is set, since a running mirror that is slow for a moment would look stopped.
	db.exec("UPDATE paystate.progress SET checked_at = now() + interval '1 hour'")
	restored := newBooks(t)
	restored.sell(2)
	m, _ := restored.mirror("a", db.address)
	awaitFault(t, m, "two stores need two schemas")
	db.exec("UPDATE paystate.progress SET checked_at = now()")
	db.awaitSales(2)
}

func merchantsTablesAreLeftAlone(t *testing.T, b *books, db database) {
	db.exec("CREATE SCHEMA paystate; CREATE TABLE paystate.orders AS SELECT 'mine' AS id")
	m, _ := b.mirror("a", db.address)
	awaitFault(t, m, "paystate.orders was not made by paystate")
	db.await("SELECT id FROM paystate.orders", "mine")
}

func TestASilentServerDelaysNothing(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	defer silent.Close()
	b := newBooks(t)
	m, stop := b.mirror("a", "postgres://nobody@"+silent.Addr().String())
	held, err := silent.Accept()
	assert.NoError(t, err)
	defer held.Close()
	b.sell(3)
	if s := m.Status(); !s.CheckedAt.IsZero() {
		t.Errorf("the status is %+v, though PostgreSQL never answered", s)
	}
	stop()
}
