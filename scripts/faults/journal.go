package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// readJournal reads every fact as a subscriber would.
func readJournal(ctx context.Context, url string) (facts []fact, err error) {
	conn, err := nats.Connect(url)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute))
	if err != nil {
		return nil, err
	}
	consumer, err := js.OrderedConsumer(ctx, "paystate_journal", jetstream.OrderedConsumerConfig{FilterSubjects: []string{"paystate.facts.>"}})
	if err != nil {
		return nil, fmt.Errorf("read JOURNAL: %w", err)
	}
	pending := consumer.CachedInfo().NumPending
	messages, err := consumer.Messages()
	if err != nil {
		return nil, fmt.Errorf("read JOURNAL: %w", err)
	}
	defer messages.Stop()
	for pending > 0 {
		m, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return nil, fmt.Errorf("read JOURNAL: %w", err)
		}
		meta, err := m.Metadata()
		if err != nil {
			return nil, err
		}
		var f fact
		if err := json.Unmarshal(m.Data(), &f); err != nil {
			return nil, fmt.Errorf("message %d of JOURNAL: %w", meta.Sequence.Stream, err)
		}
		facts, pending = append(facts, f), meta.NumPending
	}
	return facts, nil
}
