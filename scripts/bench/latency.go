package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/scripts/internal/rig"
)

const steadyRate = 1000

func (b *bench) latency(ctx context.Context) error {
	w := b.usual()
	w.charges = max(1, w.charges/5)
	deliveries := w.deliveries()
	steady := func(address string) ([]answer, error) {
		answers, _, err := load{[]string{address}, connections, steadyRate}.sendAccepted(ctx, deliveries)
		return answers, err
	}
	var ours, baseline, toFact []time.Duration
	for round := range b.rounds {
		var mine, theirs []answer
		var facts []time.Duration
		err := b.withNode(ctx, rig.Sources, func(n *rig.Node) (err error) {
			mine, err = steady(n.Listen)
			return errors.Join(err, n.Settle(ctx), checkBooks(ctx, w.charges, n))
		})
		if err == nil {
			err = b.withBaseline(ctx, w.charges, func(address string) (err error) {
				theirs, err = steady(address)
				return err
			})
		}
		if err == nil {
			facts, err = b.timeToFacts(ctx, deliveries, w.charges, steady)
		}
		if err != nil {
			return err
		}
		fmt.Printf("  round %d: paystate %s; baseline %s; to a fact %s\n", round+1, spread(timesTaken(mine)),
			spread(timesTaken(theirs)), spread(facts))
		ours, baseline, toFact = append(ours, timesTaken(mine)...), append(baseline, timesTaken(theirs)...), append(toFact, facts...)
	}
	fmt.Printf("  all:     paystate %s; baseline %s: %.2fx its p99; to a fact %s\n",
		spread(ours), spread(baseline), percentile(ours, 99).Seconds()/percentile(baseline, 99).Seconds(), spread(toFact))
	return nil
}

// timeToFacts gives, for each charge, the time from the first 200 for the event that paid it to its order.fulfill.
func (b *bench) timeToFacts(
	ctx context.Context, deliveries []delivery, charges int, send func(address string) ([]answer, error),
) (times []time.Duration, err error) {
	address := rig.FreeAddress()
	err = b.withNode(ctx, rig.Sources+fmt.Sprintf("nats: {listen: %q, subscriber_token: bench}", address), func(n *rig.Node) error {
		var mu sync.Mutex
		heardAt := map[string]time.Time{}
		stop, err := subscribe(ctx, address, func(eventID string) {
			mu.Lock()
			defer mu.Unlock()
			heardAt[eventID] = time.Now()
		})
		if err != nil {
			return err
		}
		defer stop()
		answers, err := send(n.Listen)
		if err != nil {
			return err
		}
		return rig.Until(ctx, time.Minute, func() error {
			mu.Lock()
			defer mu.Unlock()
			if len(heardAt) < charges {
				return fmt.Errorf("the subscriber has heard of %d of %d charges", len(heardAt), charges)
			}
			for i, d := range deliveries {
				if at, paid := heardAt[d.eventID]; paid {
					times = append(times, at.Sub(answers[i].at))
					delete(heardAt, d.eventID)
				}
			}
			return nil
		})
	})
	return times, err
}

func subscribe(ctx context.Context, address string, heard func(eventID string)) (stop func(), err error) {
	conn, err := nats.Connect(address, nats.Token("bench"))
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	var consumer jetstream.Consumer
	if err == nil {
		consumer, err = js.CreateConsumer(ctx, "paystate_journal", jetstream.ConsumerConfig{
			Durable: "bench", FilterSubject: "paystate.facts.*.order.fulfill", AckPolicy: jetstream.AckExplicitPolicy,
		})
	}
	if err == nil {
		_, err = consumer.Consume(func(m jetstream.Msg) {
			var fact struct {
				EventID string `json:"event_id"`
			}
			if json.Unmarshal(m.Data(), &fact) == nil && m.Ack() == nil {
				heard(fact.EventID)
			}
		})
	}
	if err != nil {
		conn.Close()
	}
	return conn.Close, err
}
