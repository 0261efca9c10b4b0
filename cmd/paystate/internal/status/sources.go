package status

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection/view"
)

// silentAfter is how long an accepted webhook shows that a source works.
const silentAfter = 24 * time.Hour

// SourceHealth is a source's state in a word.
type SourceHealth string

// The first that applies counts. Only Receiving says that a source works.
const (
	// Refusing has refused a POST, on some node, and accepted none since. After a wrong signature, a ping does not count for a day.
	Refusing SourceHealth = "refusing"
	// WrongEnvironment has ignored an event from the provider's other environment, and booked none since.
	WrongEnvironment SourceHealth = "wrong_environment"
	LookupsFailing   SourceHealth = "lookups_failing"
	UnreadableEvents SourceHealth = "unreadable_events"
	// HealthUnknown is that of every source while the view cannot be read.
	HealthUnknown SourceHealth = "unknown"
	// Untried has had no webhook about a payment.
	Untried   SourceHealth = "untried"
	Silent    SourceHealth = "silent"
	Receiving SourceHealth = "receiving"
)

// SourceStatus is one source's health.
type SourceStatus struct {
	Name        string       `json:"name"`
	Provider    string       `json:"provider"`
	Environment string       `json:"environment"`
	Health      SourceHealth `json:"health" enum:"refusing,wrong_environment,lookups_failing,unreadable_events,unknown,untried,silent,receiving"`

	LastAcceptedAt *time.Time              `json:"last_accepted_at" doc:"The last webhook stored, by any node."`
	Outcomes       map[input.Outcome]int64 `json:"outcomes" doc:"All its events so far, by what became of them."`

	Refusals      map[ingest.Result]int64     `json:"refusals" doc:"By reason, on this node since it started."`
	RefusedAt     map[ingest.Result]time.Time `json:"refused_at" doc:"The latest of each of those."`
	LastRefusedAt *time.Time                  `json:"last_refused_at" doc:"The last whole POST that any node refused."`
	LastRefusal   ingest.Result               `json:"last_refusal,omitempty" doc:"Its reason."`

	Fixes          int64             `json:"fixes" doc:"Lookups and backfilled events that told something new."`
	Reconciliation *reconcile.Status `json:"reconciliation" doc:"Null for a source without an api.key."`

	Unreferenced        int64 `json:"unreferenced" doc:"Live payments that should have an order reference, and have had none for an hour."`
	GuessedPurchases    int64 `json:"guessed_purchases" doc:"Payments that repeated a loose reference, and were taken for a new purchase."`
	SilentSubscriptions int64 `json:"silent_subscriptions" doc:"Those that give access, though their period ended with no news."`
	UnknownEvents       int64 `json:"unknown_events" doc:"Events whose name the adapter does not know."`

	// lastRead is the last event that was neither ignored nor unreadable.
	lastRead time.Time
	// lastSigned is the view's last webhook. It holds no pings.
	lastSigned time.Time
	// wronglySignedAt is set while the source's secret is in doubt.
	wronglySignedAt time.Time
}

func (m *Monitor) sourceStatus(ctx context.Context, s *Status, reconciling []reconcile.Status) {
	var activity []view.Activity
	var counts view.Counts
	known := s.Projection.Readable
	if known {
		var err error
		activity, err = m.node.View.Activity(ctx)
		if err == nil {
			counts, err = m.bookStatus(ctx, s)
		}
		if err != nil {
			known = false
			s.problem("The view cannot be read: %s", err)
		}
	}
	c := m.node.Config()
	sources := c.Sources
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		source := SourceStatus{Name: name, Provider: string(sources[name].Provider), Environment: string(sources[name].Environment)}
		source.count(activity)
		m.webhooks.describe(&source)
		if i := slices.IndexFunc(reconciling, func(r reconcile.Status) bool { return r.Source == name }); i >= 0 {
			source.Reconciliation = &reconciling[i]
			s.judgeLookups(reconciling[i])
		}
		s.judgeSource(&source, known, source.otherEnvironment(counts.Ignored))
		s.judgePayments(&source, c, counts)
		s.Sources = append(s.Sources, source)
	}
	for _, source := range []string{domain.LiveOrders, domain.TestOrders} {
		if n := counts.EmailReferences[source]; n > 0 {
			s.warnOfEmails(source, n)
		}
	}
	booksLiveMoney := func(s SourceStatus) bool { return s.Environment == "live" && s.Outcomes[input.Applied] > 0 }
	if s.NATS.Embedded && c.Backup == nil && slices.ContainsFunc(s.Sources, booksLiveMoney) {
		s.warn("The books are only on this node's disk. Set backup.dir or backup.s3, so that losing the disk does not lose them")
	}
	s.UnknownSources = m.unknownSources()
	if len(s.UnknownSources) > 0 && time.Since(s.UnknownSources[0].LastAt) < silentAfter {
		s.warn("A webhook was posted to the source %q, which is not configured", s.UnknownSources[0].Name)
	}
}

// otherEnvironment gives the reason of an event that was ignored for its environment, if none has been read since.
func (s *SourceStatus) otherEnvironment(ignored []view.Ignored) (reason string) {
	for _, i := range ignored {
		if i.Source == s.Name && i.Code == input.OtherEnvironment && i.LastAt.After(s.lastRead) {
			return i.Reason
		}
	}
	return ""
}

func (s *SourceStatus) count(activity []view.Activity) {
	s.Outcomes = map[input.Outcome]int64{}
	for _, a := range activity {
		if a.Source != s.Name {
			continue
		}
		s.Outcomes[a.Outcome] += a.Events
		if a.Origin == input.FromWebhook && a.LastAt.After(s.lastSigned) {
			s.lastSigned = a.LastAt
			s.accepted(a.LastAt)
		}
		wasRead := a.Outcome != input.Ignored && a.Outcome != input.Unreadable && a.Outcome != input.Duplicate
		if wasRead && a.Origin != input.FromOperator && a.LastAt.After(s.lastRead) {
			s.lastRead = a.LastAt
		}
		if a.Outcome == input.Applied && (a.Origin == input.FromLookup || a.Origin == input.FromBackfill) {
			s.Fixes += a.Events
		}
	}
}

func (s *SourceStatus) accepted(at time.Time) {
	if !at.IsZero() && (s.LastAcceptedAt == nil || at.After(*s.LastAcceptedAt)) {
		s.LastAcceptedAt = &at
	}
}

// judgeSource only warns: anyone can send a bad signature, so a source's trouble is no problem of the node's.
func (s *Status) judgeSource(source *SourceStatus, viewKnown bool, otherEnvironment string) {
	refused, accepted, unreadable := source.LastRefusedAt, source.LastAcceptedAt, source.Outcomes[input.Unreadable]
	refusing := refused != nil && (accepted == nil || refused.After(*accepted))
	if refusing {
		s.warn("%s: its latest webhook was refused at %s (%s). %s",
			source.Name, refused.Format(time.RFC3339), source.LastRefusal, explainRefusal(source.LastRefusal))
	} else if at := source.wronglySignedAt; !at.IsZero() {
		refusing = true
		s.warn("%s: the latest signed webhook was refused at %s, and only unsigned pings were accepted since: check its secrets",
			source.Name, at.Format(time.RFC3339))
	}
	if otherEnvironment != "" {
		s.warn("%s: an event was ignored, and none booked since. %s", source.Name, otherEnvironment)
	}
	if unreadable > 0 {
		s.warn("%s: %s stored but not booked", source.Name, count(unreadable, "unreadable event is", "unreadable events are"))
	}
	switch {
	case refusing:
		source.Health = Refusing
	case otherEnvironment != "":
		source.Health = WrongEnvironment
	case source.Reconciliation != nil && source.Reconciliation.Failing:
		source.Health = LookupsFailing
	case unreadable > 0:
		source.Health = UnreadableEvents
	case !viewKnown:
		source.Health = HealthUnknown
	case accepted == nil || source.lastRead.IsZero():
		source.Health = Untried
	case time.Since(*accepted) > silentAfter:
		source.Health = Silent
	default:
		source.Health = Receiving
	}
}

func (s *Status) judgeLookups(r reconcile.Status) {
	if r.Failing {
		s.warn("%s: the latest lookup failed: %s", r.Source, r.LastError)
	}
	if len(r.Denied) > 0 {
		s.warn("%s: api.key may not read %s, so reconciliation goes on without that. Give the key read access",
			r.Source, strings.Join(r.Denied, ", "))
	}
	if r.GivenUp > 0 {
		age := time.Duration(r.GiveUpSeconds) * time.Second
		s.warn("%s: reconciliation has given up on %s older than %s", r.Source, count(r.GivenUp, "charge", "charges"), age)
	}
}
