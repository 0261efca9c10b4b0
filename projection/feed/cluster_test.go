package feed_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/feed"
	"github.com/paystate/paystate/projection/internal/booktest"
	"github.com/paystate/paystate/store"
)

func TestTheDocumentedAccountsLetASubscriberConsumeAndNoMore(t *testing.T) {
	page, err := os.ReadFile("../../docs/downstream.md")
	assert.NoError(t, err)
	_, accounts, _ := strings.Cut(string(page), "```conf\n")
	accounts, _, _ = strings.Cut(accounts, "```")
	t.Setenv("PAYSTATE_PASSWORD", "first")
	t.Setenv("SHIPPING_PASSWORD", "second")
	options := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true}
	assert.NoError(t, options.ProcessConfigString(accounts))
	external, err := server.NewServer(options)
	assert.NoError(t, err)
	external.Start()
	t.Cleanup(func() { external.Shutdown(); external.WaitForShutdown() })
	booktest.Until(t, "the server listens", func() bool { return external.ReadyForConnections(time.Second) })
	as := func(user, password string) (*nats.Conn, jetstream.JetStream) {
		conn, err := nats.Connect(external.ClientURL(), nats.UserInfo(user, password))
		assert.NoError(t, err)
		t.Cleanup(conn.Close)
		js, err := jetstream.New(conn)
		assert.NoError(t, err)
		return conn, js
	}

	ctx, s := t.Context(), booktest.OpenWith(t, store.Options{URL: external.ClientURL(), User: "paystate", Password: "first"})
	_, operator := as("paystate", "first")
	_, err = operator.CreateConsumer(ctx, "paystate_journal", jetstream.ConsumerConfig{Durable: "outbox_orders"})
	assert.NoError(t, err)
	consumer, err := operator.CreateConsumer(ctx, "paystate_journal", jetstream.ConsumerConfig{Durable: "shipping", FilterSubject: "paystate.facts.*.charge.fulfill"})
	assert.NoError(t, err)
	conn, subscriber := as("shipping", "second")
	overheard, err := conn.SubscribeSync("paystate.>")
	assert.NoError(t, err)
	ids, _ := booktest.Book(t, s, domain.ChargeFulfill, 50)
	start(t, conn, feed.Options{Name: "shipping", Types: []domain.FactType{domain.ChargeFulfill}}, accept).expect(t, ids)
	booktest.Until(t, "the facts are acknowledged", func() bool {
		info, err := consumer.Info(ctx)
		return err == nil && info.NumAckPending == 0
	})
	if n, _, _ := overheard.Pending(); n > 0 {
		t.Errorf("the subscriber overheard %d messages", n)
	}

	refused := func(what string, err error) {
		if err == nil {
			t.Errorf("the subscriber can %s", what)
		}
	}
	_, err = subscriber.Stream(ctx, "paystate_events")
	refused("see the events", err)
	_, err = subscriber.Consumer(ctx, "paystate_journal", "outbox_orders")
	refused("see the outbox", err)
	_, err = subscriber.UpdateConsumer(ctx, "paystate_journal", jetstream.ConsumerConfig{Durable: "shipping"})
	refused("widen its filter", err)
	refused("delete the journal", subscriber.DeleteStream(ctx, "paystate_journal"))
	assert.NoError(t, overheard.Unsubscribe())
	_, err = subscriber.Publish(ctx, "paystate.events.shop", nil)
	refused("store an event", err)
}
