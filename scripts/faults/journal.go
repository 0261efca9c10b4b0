package main

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// readJournal reads every fact as a subscriber would. A fact may come twice only if a node has logged that its
// first copy lies in half a commit, which is then left out.
func readJournal(ctx context.Context, s *site) (facts []fact, setAside int, err error) {
	conn, err := nats.Connect(s.journalURL())
	if err != nil {
		return nil, 0, err
	}
	defer conn.Close()
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute))
	if err != nil {
		return nil, 0, err
	}
	consumer, err := js.OrderedConsumer(ctx, "paystate_journal", jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{"paystate.facts.>"},
	})
	if err != nil {
		return nil, 0, fmt.Errorf("read JOURNAL: %w", err)
	}
	pending := consumer.CachedInfo().NumPending
	messages, err := consumer.Messages()
	if err != nil {
		return nil, 0, fmt.Errorf("read JOURNAL: %w", err)
	}
	defer messages.Stop()
	halves := s.halfCommits()
	for pending > 0 {
		m, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return nil, 0, fmt.Errorf("read JOURNAL: %w", err)
		}
		meta, err := m.Metadata()
		if err != nil {
			return nil, 0, err
		}
		pending = meta.NumPending
		seq := meta.Sequence.Stream
		if slices.ContainsFunc(halves, func(half [2]uint64) bool { return half[0] <= seq && seq <= half[1] }) {
			setAside++
			continue
		}
		var f fact
		if err := json.Unmarshal(m.Data(), &f); err != nil {
			return nil, 0, fmt.Errorf("message %d of JOURNAL: %w", seq, err)
		}
		facts = append(facts, f)
	}
	return facts, setAside, nil
}

var halfCommit = regexp.MustCompile(`half a commit.* from=(\d+) to=(\d+)`)

// halfCommits gives the first and the last sequence of each.
func (s *site) halfCommits() (halves [][2]uint64) {
	for _, n := range s.Nodes {
		for _, match := range halfCommit.FindAllStringSubmatch(n.Log(), -1) {
			from, _ := strconv.ParseUint(match[1], 10, 64) // the pattern allows only digits
			to, _ := strconv.ParseUint(match[2], 10, 64)
			halves = append(halves, [2]uint64{from, to})
		}
	}
	return halves
}
