package gateway_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/internal/gateway"
	"github.com/paystate/paystate/store/queues"
	"github.com/paystate/paystate/store/record"
)

const fulfilled = "paystate.facts.shop.charge.fulfill"

// port is a store with one fact and one destination, and a subscriber's connection to it.
type port struct {
	*testing.T
	store  *store.Store
	conn   *nats.Conn
	js     jetstream.JetStream
	denied chan error
}

func (p port) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func openPort(t *testing.T) port {
	t.Parallel()
	p := port{T: t, denied: make(chan error, 8)}
	var err error
	p.store, err = store.Open(store.Options{
		Namespace: "paystate", Replicas: 1, DuplicateWindow: time.Minute, Log: slog.New(slog.DiscardHandler),
		Dir: t.TempDir(), Listen: "127.0.0.1:0", SubscriberToken: "token",
	})
	p.must(err)
	t.Cleanup(p.store.Close)
	p.must(p.store.Prepare(t.Context()))
	p.must(queues.Of(p.store.Conn(), "orders").Follow(t.Context(), 1, []string{"*.*"}))
	facts := []record.Fact{{ID: "fact_1", Source: "shop", Type: domain.ChargeFulfill, JSON: []byte("{}")}}
	_, err = p.store.Commit(t.Context(), record.Position{}, record.Commit{ID: "c", Facts: facts, Checkpoint: []byte("private")})
	p.must(err)
	p.conn, err = nats.Connect(p.store.SubscriberAddress().String(), nats.Token("token"),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { p.denied <- err }))
	p.must(err)
	t.Cleanup(p.conn.Close)
	p.js, err = jetstream.New(p.conn)
	p.must(err)
	return p
}

func TestSubscribersConsumeFactsWithOrdinaryClients(t *testing.T) {
	p, ctx := openPort(t), t.Context()
	_, err := p.js.AccountInfo(ctx)
	p.must(err)
	stream, err := p.js.Stream(ctx, "paystate_journal")
	p.must(err)
	durable, err := stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: "shop"})
	p.must(err)
	ordered, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{FilterSubjects: []string{fulfilled}})
	p.must(err)
	for _, consumer := range []jetstream.Consumer{ordered, durable} {
		m, err := consumer.Next()
		p.must(err)
		if m.Subject() != fulfilled || m.Headers().Get(jetstream.MsgIDHeader) != "fact_1" {
			t.Fatalf("got %s %v", m.Subject(), m.Headers())
		}
		if consumer == durable {
			p.must(m.DoubleAck(ctx))
		}
	}
	info, err := durable.Info(ctx)
	p.must(err)
	if info.NumPending+uint64(info.NumAckPending) != 0 {
		t.Fatalf("a consumer with no filter is left with more than facts, or its acknowledgement was lost: %+v", info)
	}
	p.must(stream.DeleteConsumer(ctx, "shop"))

	older, err := p.conn.JetStream()
	p.must(err)
	subscription, err := older.PullSubscribe(fulfilled, "older")
	p.must(err)
	messages, err := subscription.Fetch(1)
	p.must(err)
	p.must(messages[0].AckSync())
}

func TestAClientNeedNotWaitBetweenConnectingAndAsking(t *testing.T) {
	p := openPort(t)
	wire, err := net.Dial("tcp", p.store.SubscriberAddress().String())
	p.must(err)
	defer wire.Close()
	p.must(wire.SetDeadline(time.Now().Add(time.Minute)))
	_, err = fmt.Fprint(wire, `CONNECT {"verbose":false,"auth_token":"token"}`, "\r\nSUB _INBOX.x 1\r\nPUB $JS.API.STREAM.INFO.paystate_journal _INBOX.x 0\r\n\r\n")
	p.must(err)
	for lines := bufio.NewScanner(wire); !strings.Contains(lines.Text(), `"name":"paystate_journal"`); {
		if !lines.Scan() || strings.HasPrefix(lines.Text(), "-ERR") || strings.Contains(lines.Text(), `"error"`) {
			t.Fatalf("got %q, %v", lines.Text(), lines.Err())
		}
	}
}

func TestThePortTakesOnlyItsToken(t *testing.T) {
	p := openPort(t)
	for _, token := range []string{"", "other"} {
		if _, err := nats.Connect(p.store.SubscriberAddress().String(), nats.Token(token)); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("token %q: %v", token, err)
		}
	}
}

func TestSubscribersMayUseNoOtherSubject(t *testing.T) {
	p := openPort(t)
	expectDenied := func(subject string) {
		select {
		case err := <-p.denied:
			if !errors.Is(err, nats.ErrPermissionViolation) {
				t.Fatalf("%s gave %v", subject, err)
			}
		case <-time.After(10 * time.Second):
			t.Fatalf("%s is allowed", subject)
		}
	}
	for _, subject := range []string{
		fulfilled, "paystate.events.shop", "paystate.commit.checkpoint.end", "paystate.outbox.orders.settings", "$KV.paystate_shared.x", "_INBOX.x",
		"$JS.API.STREAM.DELETE.paystate_journal", "$JS.API.STREAM.UPDATE.paystate_journal", "$JS.API.STREAM.CREATE.x", "$JS.API.STREAM.INFO.paystate_events",
		"$JS.API.STREAM.MSG.GET.paystate_journal", "$JS.API.STREAM.SNAPSHOT.paystate_journal", "$JS.API.CONSUMER.CREATE.paystate_events.x",
		"$JS.API.CONSUMER.PAUSE.paystate_journal.outbox_orders", "$JS.API.CONSUMER.RESET.paystate_journal.outbox_orders",
		gateway.PassedPrefix + "API.STREAM.DELETE.paystate_journal", "$SYS.REQ.SERVER.PING",
	} {
		p.must(p.conn.Publish(subject, nil))
		expectDenied(subject)
	}
	for _, subject := range []string{"paystate.>", "gateway.>", gateway.AskedPrefix + ">"} {
		_, err := p.conn.SubscribeSync(subject)
		p.must(err)
		expectDenied(subject)
	}
}

func TestTheGatewayRefusesWhatPermissionsCannotSee(t *testing.T) {
	p := openPort(t)
	for _, c := range []struct{ subject, config, want string }{
		{"CREATE.paystate_journal.x." + fulfilled, `"name":"x","filter_subject":"` + fulfilled + `","deliver_subject":"paystate.events.shop"`, "only pull"},
		{"CREATE.paystate_journal", `"filter_subject":"paystate.checkpoint.end"`, "every filter"},
		{"CREATE.paystate_journal.x", `"filter_subject":"paystate.>"`, "every filter"},
		{"DURABLE.CREATE.paystate_journal.x", `"durable_name":"x","filter_subjects":["` + fulfilled + `","paystate.*.end"]`, "every filter"},
		{"CREATE.paystate_journal.x", `"filter_subjects":[""]`, "every filter"},
		{"CREATE.paystate_journal", `"name":"outbox_orders"`, "may not start"},
		{"CREATE.paystate_journal.OUTBOX_next", ``, "may not start"},
		{"CREATE.paystate_journal.x", `"name":`, "cannot be read"},
		{"DELETE.paystate_journal.outbox_orders", ``, "may not start"},
		{"INFO.paystate_journal.paystate_reader", ``, "may not start"},
	} {
		reply, err := p.conn.Request("$JS.API.CONSUMER."+c.subject, []byte(`{"stream_name":"paystate_journal","config":{`+c.config+`}}`), 10*time.Second)
		p.must(err)
		var answer server.ApiResponse
		p.must(json.Unmarshal(reply.Data, &answer))
		if answer.Error == nil || !strings.Contains(answer.Error.Description, c.want) {
			t.Errorf("%s {%s}: got %s", c.subject, c.config, reply.Data)
		}
	}
}

func TestSubscribersCannotTakeOrEndTheOutboxsTasks(t *testing.T) {
	p, ctx := openPort(t), t.Context()
	if _, err := p.conn.Request("$JS.API.CONSUMER.MSG.NEXT.paystate_journal.outbox_orders", nil, 10*time.Second); !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("a pull gave %v", err)
	}
	own, err := p.store.Conn().JS.Consumer(ctx, "paystate_journal", "outbox_orders")
	p.must(err)
	task, err := own.Next()
	p.must(err)
	ack := task.Reply()
	if _, err := p.conn.Request(ack, nil, 10*time.Second); !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("an acknowledgement gave %v", err)
	}
	for subject, allowed := range map[string]bool{
		"_.hash.paystate_journal.shop.1.1.1.1.0": true, "_.hash.paystate_journal.outbox_orders.1.1.1.1.0": false,
		"paystate_journal.outbox_orders.paystate_journal.shop.1.1.1.1.0": false, "paystate_outbox.retrying_orders.1.1.1.1.0": false, "x": false,
	} {
		if err := gateway.VetAck(strings.Split(subject, ".")); (err == nil) != allowed {
			t.Errorf("%s gave %v", subject, err)
		}
	}
	// A reply subject would have the server itself send the acknowledgement.
	consumer, err := p.js.CreateConsumer(ctx, "paystate_journal", jetstream.ConsumerConfig{Durable: "shop"})
	p.must(err)
	p.must(p.conn.PublishRequest("$JS.API.CONSUMER.MSG.NEXT.paystate_journal.shop", gateway.PassedPrefix+strings.TrimPrefix(ack, "$JS."), nil))
	if m, err := consumer.Next(); err != nil || m.Subject() != fulfilled {
		t.Errorf("the pull with a foreign reply subject was served: %v", err)
	}
	if backlog, err := queues.Of(p.store.Conn(), "orders").Backlog(ctx, queues.Fresh); err != nil || backlog.Count != 1 {
		t.Errorf("the outbox has %+v, %v", backlog, err)
	}
}

func TestANodesOwnReadersHaveReservedNames(t *testing.T) {
	p := openPort(t)
	p.must(p.store.ReadJournal(t.Context(), record.Position{}, 2, func(record.Commit, uint64, record.Position) error {
		handles, err := p.store.Conn().Handles()
		p.must(err)
		names, n := handles.Journal.ConsumerNames(t.Context()), 0
		for name := range names.Name() {
			n++
			if gateway.VetNames(name) == nil {
				t.Errorf("subscribers can use %s", name)
			}
		}
		if n != 2 {
			t.Errorf("%d consumers", n)
		}
		return names.Err()
	}))
}

func TestSubscribersHaveALimitedNumberOfConsumers(t *testing.T) {
	p := openPort(t)
	create := func(i int) error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := p.js.CreateOrUpdateConsumer(ctx, "paystate_journal", jetstream.ConsumerConfig{Durable: fmt.Sprint("c", i), MemoryStorage: true})
		return err
	}
	for i := 1; i < gateway.MaxConsumers; i++ {
		p.must(create(i))
	}
	if err := create(0); err == nil || !strings.Contains(err.Error(), "the limit") {
		t.Errorf("one too many: %v", err)
	}
	p.must(create(1))
}

func FuzzGatewayPassesOnlyPullConsumersOfFacts(f *testing.F) {
	f.Add(`{"config":{"filter_subject":"p.facts.>","FILTER_SUBJECT":"p.>"}}`)
	f.Add(`{"config":{"durable_name":"x"},"config":{"deliver_subject":"p.events.x"}}`)
	f.Add(`{"config":{"durable_name":"x","filter_subjects":["p.facts.*.a.b"]}}`)
	f.Fuzz(func(t *testing.T, body string) {
		request, err := gateway.VetCreation([]byte(body))
		if err != nil {
			return
		}
		var read struct{ Config jetstream.ConsumerConfig }
		if encoded, err := json.Marshal(request); err != nil || json.Unmarshal(encoded, &read) != nil {
			return
		}
		filters := read.Config.FilterSubjects
		if read.Config.FilterSubject != "" {
			filters = []string{read.Config.FilterSubject}
		}
		if read.Config.DeliverSubject != "" || len(filters) == 0 || !strings.HasPrefix(filters[0], "p.facts.") {
			t.Fatalf("passed %+v", read.Config)
		}
	})
}
