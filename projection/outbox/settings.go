package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/kv"
	"github.com/paystate/paystate/store/queues"
)

const (
	format = 1
	// settingsAge is how old a node's knowledge of a pause may be when it starts an attempt.
	settingsAge = 250 * time.Millisecond
	maxSpans    = 256
)

// settings are what the nodes must agree on about a destination.
type settings struct {
	Format int    `json:"format"`
	Paused bool   `json:"paused"`
	Spans  []span `json:"spans"`
}

// span is what the destination takes from one sequence of JOURNAL until the next span.
// So a change of types or of environment neither sends history nor drops what was waiting.
type span struct {
	From        uint64      `json:"from"`
	Types       []string    `json:"types"`
	Environment Environment `json:"environment,omitempty"`
}

func (s span) takesSame(other span) bool {
	return slices.Equal(s.Types, other.Types) && s.Environment == other.Environment
}

func (s settings) wants(seq uint64, factType string, test bool) bool {
	for _, span := range slices.Backward(s.Spans) {
		if span.From <= seq {
			return span.Environment.takes(test) && slices.ContainsFunc(span.Types, func(pattern string) bool { return covers(pattern, factType) })
		}
	}
	return false
}

// typesAfter gives every type that a fact after the sequence can be wanted for.
func (s settings) typesAfter(seq uint64) (types []string) {
	for i, span := range s.Spans {
		if i == len(s.Spans)-1 || s.Spans[i+1].From > seq+1 {
			types = append(types, span.Types...)
		}
	}
	return types
}

// followedBy gives the spans with one more, unless that changes nothing.
func (s settings) followedBy(next span) []span {
	// A restored journal can end before a span begins.
	spans := slices.DeleteFunc(slices.Clone(s.Spans), func(s span) bool { return s.From > next.From })
	if len(spans) == 0 || !spans[len(spans)-1].takesSame(next) {
		spans = append(spans, next)
	}
	return spans[max(0, len(spans)-maxSpans):]
}

// sharedSettings reads and writes the record, and lets many attempts share one read.
type sharedSettings struct {
	state queues.Outbox

	mu     sync.Mutex
	known  settings
	readAt time.Time
}

// settingsName names the record in errors.
const settingsName = "the destination's settings"

// Shared implements kv.Bucket for the one record. It refuses a record that it cannot read, which would otherwise be
// written afresh and skip the facts that wait.
func (s *sharedSettings) Shared(ctx context.Context, _ string) (value []byte, revision uint64, err error) {
	value, revision, err = s.state.Settings(ctx)
	if err != nil || revision == 0 {
		return nil, 0, err
	}
	var stored settings
	if err = json.Unmarshal(value, &stored); stored.Format > format {
		err = input.ErrNewerFormat
	}
	return value, revision, err
}

// SwapShared implements kv.Bucket.
func (s *sharedSettings) SwapShared(ctx context.Context, _ string, value []byte, revision uint64) (bool, error) {
	return s.state.SwapSettings(ctx, value, revision)
}

// since gives the settings as they stood at some moment after the one given.
func (s *sharedSettings) since(ctx context.Context, moment time.Time) (settings, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now(); !s.readAt.After(moment) {
		got, err := kv.Load[settings](ctx, s, settingsName)
		if err == nil && len(got.Spans) == 0 {
			err = errors.New("the destination's settings are gone from NATS, or it was removed: restart this node")
		}
		if err != nil {
			return settings{}, err
		}
		s.known, s.readAt = got, now
	}
	return s.known, nil
}

func (s *sharedSettings) recent(ctx context.Context) (settings, error) {
	return s.since(ctx, time.Now().Add(-settingsAge))
}

// change calls edit again if another node wrote first.
func (s *sharedSettings) change(ctx context.Context, edit func(*settings) (changed bool, err error)) (settings, error) {
	return kv.Update(ctx, s, settingsName, func(stored *settings) (bool, error) {
		stored.Format = format
		return edit(stored)
	})
}

// prepare makes the lasting state agree with the configuration. Any number of nodes may do so at once.
func (w *worker) prepare(ctx context.Context) error {
	if err := w.state.Prepare(ctx); err != nil {
		return err
	}
	types := disjoint(w.Types)
	agreed, err := w.settings.change(ctx, func(s *settings) (bool, error) {
		if len(s.Spans) > 0 {
			// The consumer takes a new type before the span that promises it begins.
			if err := w.follow(ctx, *s, types); err != nil {
				return false, err
			}
		}
		end, err := w.state.End(ctx, queues.Fresh)
		if len(s.Spans) == 0 && w.FromBeginning {
			end = 0
		}
		before := s.Spans
		s.Spans = s.followedBy(span{end + 1, types, w.Environment})
		w.changedSpans = !slices.EqualFunc(before, s.Spans, func(a, b span) bool { return a.From == b.From && a.takesSame(b) })
		return w.changedSpans, err
	})
	if err != nil {
		return err
	}
	return w.follow(ctx, agreed, types)
}

// follow has the consumer take the given types, and the earlier ones of which some fact may still be waiting.
// A consumer that has been lost starts again from its saved progress, or where the destination began: better twice than never.
func (w *worker) follow(ctx context.Context, s settings, types []string) error {
	end, err := w.state.End(ctx, queues.Fresh)
	if err != nil {
		return err
	}
	backlog, err := w.state.Backlog(ctx, queues.Fresh)
	if errors.Is(err, queues.ErrNoOutbox) {
		backlog.Floor, err = w.state.Progress(ctx)
	} else if backlog.Count == 0 {
		backlog.Floor = end
	}
	if err != nil {
		return err
	}
	from := min(max(s.Spans[0].From, backlog.Floor+1), end+1)
	return w.state.Follow(ctx, from, disjoint(append(s.typesAfter(backlog.Floor), types...)))
}

// Pause stops or resumes a destination on every node. Once a pause has returned, no further attempt starts.
func (o *Outbox) Pause(ctx context.Context, destination string, paused bool) error {
	w, err := o.worker(destination)
	if err != nil {
		return err
	}
	if _, err := w.settings.change(ctx, func(s *settings) (changed bool, _ error) {
		changed, s.Paused = s.Paused != paused, paused
		return changed, nil
	}); err != nil {
		return err
	}
	return wait.Sleep(ctx, settingsAge)
}
