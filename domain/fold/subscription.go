package fold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// subscriptionOrder breaks ties. Its last status is final.
var subscriptionOrder = domain.Subscription.Statuses()

// subscription is what is known of one subscription.
type subscription struct {
	common
	// Stages are the snapshots with terms from the newest moment, StagesAt, in the fixed order that breaks ties.
	Stages   []transition `json:"stages,omitempty"`
	StagesAt instant      `json:"stages_at,omitempty"`
	Renewals []string     `json:"renewals,omitempty"` // marks, sorted
	Failures []string     `json:"failures,omitempty"` // marks, sorted
	// RenewalFailed says that a failure was for a later period, so the subscription had begun.
	RenewalFailed bool `json:"renewal_failed,omitempty"`
	// FirstChange marks the earliest paid invoice for a change. A trial that is ended early is billed as one.
	FirstChange *claim[string] `json:"first_change,omitempty"`

	// Items are the newest that any snapshot gave, since a report of a cancellation may give none.
	Items     *datedItems     `json:"items,omitempty"`
	Period    *datedPeriod    `json:"period,omitempty"`
	StartedAt *claim[instant] `json:"started_at,omitempty"`
	EndedAt   *claim[instant] `json:"ended_at,omitempty"`
	entitlement
}

type datedItems struct {
	Items []domain.Item `json:"items"`
	dated
}

type datedPeriod struct {
	input.Period
	dated
}

// stage is a Stage as it is stored.
type stage struct {
	Status     domain.Status `json:"status"`
	Items      []domain.Item `json:"items,omitempty"`
	PeriodEnd  instant       `json:"period_end,omitempty"`
	TrialEnd   instant       `json:"trial_end,omitempty"`
	CancelAt   instant       `json:"cancel_at,omitempty"`
	Paused     bool          `json:"paused,omitempty"`
	GraceUntil instant       `json:"grace_until,omitempty"`
}

// transition is a stage, and a mark of the one that came just before it if the snapshot said so.
type transition struct {
	To   stage  `json:"to"`
	From string `json:"from,omitempty"`
}

func sortedItems(items []domain.Item) []domain.Item {
	return slices.SortedFunc(slices.Values(items), func(a, b domain.Item) int {
		return cmp.Or(cmp.Compare(a.Price, b.Price), cmp.Compare(a.Quantity, b.Quantity))
	})
}

func stageOf(status domain.Status, t *input.Terms) stage {
	return stage{
		status, sortedItems(t.Items), instantOf(t.PeriodEnd), instantOf(t.TrialEnd), instantOf(t.CancelAt), t.CollectionPaused,
		instantOf(t.GraceUntil),
	}
}

func (s stage) mark() string { return markOf(jsonText(s)) }

func compareTransitions(a, b transition) int {
	return cmp.Or(cmp.Compare(slices.Index(subscriptionOrder, a.To.Status), slices.Index(subscriptionOrder, b.To.Status)),
		cmp.Compare(a.To.PeriodEnd, b.To.PeriodEnd), cmp.Compare(a.To.mark(), b.To.mark()), cmp.Compare(a.From, b.From))
}

func (k *subscription) clone() knowledge { return new(*k) }

func (k *subscription) observe(e *input.Event, snapshots []input.Snapshot, at instant) (news news) {
	k.takeGrace(&e.Settings)
	for i := range snapshots {
		s := &snapshots[i]
		k.describe(s, 0, at)
		k.describePlan(s, at)
		k.takePaidTime(s, at, e.Origin == input.FromLookup)
		if c := s.Change; c != nil && (k.FirstChange == nil || instantOf(c.At) < k.FirstChange.At) {
			k.FirstChange = &claim[string]{Value: markOf(c.ID), At: instantOf(c.At)}
		}
		k.Status = latest(k.Status, s.Status, at, subscriptionOrder)
		news.behind = news.behind || s.Status != "" && s.Status != k.Status.Value
		if s.Terms != nil && s.Status != "" && k.addStage(s, at) {
			_, sure := k.current()
			news.unsure = !sure
		}
		if s.Renewal != "" {
			k.Renewals = withMember(k.Renewals, markOf(s.Renewal))
		}
		if s.FailedPayment != "" {
			k.Failures = withMember(k.Failures, markOf(string(domain.SubscriptionPaymentFailed)+" "+s.FailedPayment))
			k.RenewalFailed = k.RenewalFailed || s.Recurring
		}
	}
	if c, end := k.FirstChange, k.reported().TrialEnd; c != nil && end != 0 && max(c.At-end, end-c.At) <= 5*minute {
		k.Renewals = withMember(k.Renewals, c.Value)
	}
	return news
}

func (k *subscription) describePlan(s *input.Snapshot, at instant) {
	if s.Terms != nil && len(s.Terms.Items) > 0 {
		k.Items = newest(k.Items, &datedItems{sortedItems(s.Terms.Items), dated{at}})
	}
	if s.Period != nil {
		k.Period = newest(k.Period, &datedPeriod{*s.Period, dated{at}})
	}
	k.StartedAt = stronger(k.StartedAt, claim[instant]{Value: instantOf(s.StartedAt), At: at})
	k.EndedAt = stronger(k.EndedAt, claim[instant]{Value: instantOf(s.EndedAt), At: at})
}

// addStage reports whether the snapshot is a new one of the newest moment. A cancellation is newer than all else.
func (k *subscription) addStage(s *input.Snapshot, at instant) bool {
	seen := transition{To: stageOf(s.Status, s.Terms)}
	if s.Before != nil {
		seen.From = stageOf(s.Before.Status, &s.Before.Terms).mark()
	}
	if seen.From == seen.To.mark() {
		seen.From = "" // it changed something that is not shown
	}
	newer := 1
	if len(k.Stages) > 0 {
		newer = cmp.Or(compareFlags(s.Status == domain.Canceled, k.Stages[0].To.Status == domain.Canceled), cmp.Compare(at, k.StagesAt))
	}
	if newer > 0 {
		k.Stages, k.StagesAt = nil, at
	}
	i, found := slices.BinarySearchFunc(k.Stages, seen, compareTransitions)
	if newer < 0 || found {
		return false
	}
	k.Stages = withItem(k.Stages, i, false, seen)
	k.Stages = k.Stages[max(0, len(k.Stages)-limits.Stages):]
	return true
}

// current picks the last of one moment's stages: the one that no other came after, or else the one entered more often
// than left. Sure is false if only the fixed order could decide.
func (k *subscription) current() (last stage, sure bool) {
	if len(k.Stages) == 1 {
		return k.Stages[0].To, true
	}
	entered, left := map[string]int{}, map[string]int{}
	for _, t := range k.Stages {
		entered[t.To.mark()]++
		left[t.From]++
	}
	best, bestMark := 0, ""
	for _, t := range k.Stages {
		mark := t.To.mark()
		score := entered[mark] - left[mark]
		if left[mark] == 0 {
			score = limits.Stages + 1
		}
		if mark != bestMark && (bestMark == "" || score >= best) {
			sure = bestMark == "" || score > best
			last, best, bestMark = t.To, score, mark
		}
	}
	return last, sure
}

// reported is the status and the terms as the provider last gave them.
func (k *subscription) reported() stage {
	status := cmp.Or(k.Status.value(), k.presumedStatus())
	if len(k.Stages) == 0 {
		return stage{Status: status}
	}
	now, _ := k.current()
	if k.StagesAt != k.Status.At || !slices.ContainsFunc(k.Stages, func(t transition) bool { return t.To.Status == status }) {
		now.Status = status
	}
	return now
}

func (k *subscription) standing(in *situation) standing {
	if !k.heard() && len(k.Renewals) == 0 && in.announced.Object.Status == "" {
		return standing{} // only a payment has named it so far
	}
	reported := k.renewed(k.reported())
	now := k.access(reported, &in.clock)
	o := k.described(in.key, now.status)
	o.Renewals, o.CustomerRef, o.Access, o.AccessUntil = len(k.Renewals), in.customerRef, &domain.Access{Granted: now.granted}, now.until.orNull()
	o.Items, o.StartedAt, o.CancelAt = reported.Items, k.StartedAt.value().orNull(), now.cancelAt.orNull()
	if len(o.Items) == 0 && k.Items != nil {
		o.Items = k.Items.Items
	}
	if len(k.Stages) > 0 {
		o.CollectionPaused, o.CurrentPeriodEnd, o.TrialEnd = &reported.Paused, reported.PeriodEnd.orNull(), reported.TrialEnd.orNull()
	}
	if k.Period != nil {
		o.Interval, o.IntervalCount = k.Period.Interval, k.Period.Count
	}
	if now.status == domain.Canceled || now.status == domain.Expired {
		o.EndedAt = cmp.Or(now.endedAt, k.EndedAt.value(), k.Status.At).orNull()
	}
	st := standing{object: o, causes: now.causes}
	if now.granted {
		st.holding = &holding{Source: in.key.Source, Kind: in.key.Kind, ID: in.key.ID, Items: o.Items, Until: now.until}
		st.causes = append(st.causes, k.Concern.causes(&in.clock)...)
	}
	return st
}

func (k *subscription) leaveNotes(s *step, d *draft, st *standing) { s.tellCustomer(d, st.holding) }

func (k *subscription) keepNotes(_ string, replaced knowledge) {
	k.Payments = replaced.(*subscription).Payments
}

// presumedStatus is for a subscription known only from its payments.
func (k *subscription) presumedStatus() domain.Status {
	switch {
	case len(k.Renewals) > 0:
		return domain.Active
	case k.RenewalFailed:
		return domain.PastDue
	}
	return domain.Incomplete
}

func (k *subscription) announceMarks(a *announcer, _ *draft) {
	for _, mark := range k.Renewals {
		if a.mark(mark) {
			a.emit(domain.SubscriptionRenewed, mark)
		}
	}
	for _, mark := range k.Failures {
		if a.mark(mark) && !a.step.repairing() {
			a.emit(domain.SubscriptionPaymentFailed, mark)
		}
	}
}

func (k *subscription) checkLimits() error {
	items := len(k.Aliases)
	for _, t := range k.Stages {
		items += len(t.To.Items)
	}
	switch {
	case len(k.Renewals) > limits.Renewals:
		return fmt.Errorf("the subscription would have more than %d renewals", limits.Renewals)
	case len(k.Failures) > limits.Items:
		return fmt.Errorf("the subscription would have more than %d failed payments", limits.Items)
	case items > fewItems:
		return checkSize(k)
	}
	return nil
}
