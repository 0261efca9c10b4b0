package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// dispute is the newest snapshot of a Dispute.
type dispute struct {
	ID        string               `json:"id"`
	Amount    domain.Amount        `json:"amount"`
	Withheld  bool                 `json:"withheld,omitempty"`
	Closed    bool                 `json:"closed,omitempty"`
	Status    domain.DisputeStatus `json:"status,omitempty"`
	Reason    string               `json:"reason,omitempty"`
	RespondBy instant              `json:"respond_by,omitempty"`
	MovedAt   instant              `json:"moved_at,omitempty"`
	Movements int                  `json:"movements,omitempty"`
	Taken     *domain.Amount       `json:"taken,omitempty"` // set if there are movements
	Reversal  bool                 `json:"reversal,omitempty"`
	At        instant              `json:"at"`
	Tax       *domain.Amount       `json:"tax,omitempty"`
	// WithheldAt is the earliest report that money was withheld, for a provider that gives no MovedAt.
	WithheldAt instant `json:"withheld_at,omitempty"`
	Unnamed    bool    `json:"unnamed,omitempty"`
	// Older are the newest unnamed reports of other amounts, by amount. Under a payment's id, they are about its other disputes.
	Older []dispute `json:"older,omitempty"`
}

// losesTo prefers the newer snapshot, and on a tie the later step: closed over open, more movements over fewer, withheld
// over a warning, won over lost.
func (d dispute) losesTo(e dispute) bool {
	order := cmp.Or(cmp.Compare(e.At, d.At), compareFlags(e.Closed, d.Closed), cmp.Compare(e.Movements, d.Movements),
		compareFlags(e.Withheld != e.Closed, d.Withheld != d.Closed), e.Amount.Cmp(d.Amount))
	return order > 0 || order == 0 && jsonText(e) > jsonText(d)
}

func findDispute(disputes []dispute, id string) (int, bool) {
	return slices.BinarySearchFunc(disputes, id, func(held dispute, id string) int { return cmp.Compare(held.ID, id) })
}

// mergeDispute reports whether the dispute is new or has changed.
func (c *charge) mergeDispute(seen *input.Dispute, at instant) (learnt bool) {
	if seen == nil {
		return false
	}
	offered := dispute{
		ID: seen.ID, Amount: seen.Amount, Withheld: seen.Withheld, Closed: seen.Closed, Status: seen.Status, Reason: seen.Reason,
		RespondBy: instantOf(seen.RespondBy), MovedAt: instantOf(seen.MovedAt), Movements: seen.Movements, Reversal: seen.Reversal, At: at,
		Unnamed: seen.Unnamed,
	}
	if seen.Movements > 0 {
		offered.Taken = new(seen.Taken)
	}
	if offered.Tax = seen.Tax; !offered.taken().IsZero() && offered.MovedAt == 0 {
		offered.WithheldAt = at
	}
	return c.keepDispute(offered)
}

func (c *charge) keepDispute(offered dispute) (learnt bool) {
	i, found := findDispute(c.Disputes, offered.ID)
	if !found {
		c.Disputes = withItem(c.Disputes, i, false, offered)
		return true
	}
	held := c.Disputes[i]
	older := slices.Concat(held.Older, offered.Older)
	held.WithheldAt = min(cmp.Or(held.WithheldAt, offered.WithheldAt), cmp.Or(offered.WithheldAt, held.WithheldAt))
	offered.WithheldAt, offered.Older, held.Older = held.WithheldAt, nil, nil
	newest, outdated := held, offered
	if held.losesTo(offered) {
		newest, outdated = offered, held
	}
	newest.Older = newestOfOtherAmounts(append(older, outdated), newest.Amount)
	learnt = !slices.EqualFunc(c.Disputes[i].reports(), newest.reports(), func(was, is dispute) bool {
		return was.status() == is.status() && was.taken().Equal(is.taken())
	})
	c.Disputes = withItem(c.Disputes, i, true, newest)
	return learnt
}

func newestOfOtherAmounts(reports []dispute, than domain.Amount) (kept []dispute) {
	for _, d := range reports {
		i, found := slices.BinarySearchFunc(kept, d.Amount, func(held dispute, a domain.Amount) int { return held.Amount.Cmp(a) })
		if d.Unnamed && !d.Amount.Equal(than) && (!found || kept[i].losesTo(d)) {
			kept = withItem(kept, i, found, d)
		}
	}
	return kept
}

// reports are all that are kept under the dispute's id, the newest first.
func (d dispute) reports() []dispute { return append([]dispute{d}, d.Older...) }

// disputeCount counts the reports that are kept.
func (c *charge) disputeCount() (count int) {
	for _, d := range c.Disputes {
		count += 1 + len(d.Older)
	}
	return count
}

func (d dispute) taken() domain.Amount {
	if d.Taken == nil && d.Withheld {
		return d.Amount
	}
	return orZero(d.Taken)
}

func (d dispute) status() domain.DisputeStatus {
	switch {
	case d.Status != "":
		return d.Status
	case d.Closed && d.Withheld:
		return domain.DisputeLost
	case d.Closed:
		return domain.DisputeWon
	case d.Withheld:
		return domain.DisputeOpen
	}
	return domain.DisputeInquiry
}

// isReversal reports money taken back that cannot be matched to a dispute. If its id is an alias of the charge, an event
// of the dispute has tied the two, and it is that dispute's own loss.
func (c *charge) isReversal(d dispute) bool { return d.Reversal && !hasMember(c.Aliases, d.ID) }

// matchedDisputes gives the disputes, with each report that names none counted for the one that it must be about.
func (c *charge) matchedDisputes() []dispute {
	i := slices.IndexFunc(c.Disputes, func(d dispute) bool { return d.Unnamed && !hasMember(c.Aliases, d.ID) })
	if i < 0 {
		return c.Disputes
	}
	newest, named := c.Disputes[i], slices.Concat(c.Disputes[:i], c.Disputes[i+1:])
	match := func(report dispute) bool {
		j := slices.IndexFunc(named, func(d dispute) bool { return len(named) == 1 || d.Amount.Equal(report.Amount) })
		if j < 0 {
			return false
		}
		report.ID, report.Reason, report.Reversal, report.Older = named[j].ID, cmp.Or(report.Reason, named[j].Reason), false, nil
		if named[j].losesTo(report) {
			named[j] = report
		}
		return true
	}
	for _, report := range newest.Older {
		match(report)
	}
	if match(newest) {
		return named
	}
	return slices.Insert(named, i, newest)
}

// disputed is the funds now withheld. A provider may tell of one loss both as a dispute and as a reversal, and of
// that money's return only in the dispute's movements.
func (c *charge) disputed() domain.Amount {
	var byDisputes, byReversals, wonBack domain.Amount
	for _, d := range c.matchedDisputes() {
		if c.isReversal(d) {
			byReversals = byReversals.Add(d.taken())
		} else {
			byDisputes = byDisputes.Add(d.taken())
		}
		if d.status() == domain.DisputeWon && d.Movements > 1 {
			wonBack = wonBack.Add(excess(d.Amount, d.taken()))
		}
	}
	return greater(byDisputes, excess(byReversals, wonBack))
}

func (c *charge) disputeReports() (reports []domain.DisputeReport) {
	for _, d := range c.matchedDisputes() {
		if !c.isReversal(d) {
			reports = append(reports, domain.DisputeReport{
				ID: d.ID, Status: d.status(), Amount: d.Amount, Reason: orNull(d.Reason), RespondBy: d.RespondBy.orNull(),
			})
		}
	}
	return reports
}

// disputeFact is the one that a dispute gives in this status, or "".
func disputeFact(s domain.DisputeStatus) domain.FactType {
	switch s {
	case domain.DisputeInquiry, domain.DisputeOpen:
		return domain.ChargeDisputeOpened
	case domain.DisputeWon:
		return domain.ChargeDisputeWon
	case domain.DisputeLost:
		return domain.ChargeDisputeLost
	default:
		return ""
	}
}

func disputeMark(t domain.FactType, id string) string { return markOf(string(t) + " " + id) }

// announceDisputes gives a dispute's opening once, and its win or loss whenever it enters that status.
func announceDisputes(a *announcer) {
	was := a.Object.Disputes
	for i, d := range a.next.Disputes {
		j, found := slices.BinarySearchFunc(was, d.ID, func(held domain.DisputeReport, id string) int { return cmp.Compare(held.ID, id) })
		if found && was[j].Status != d.Status && disputeFact(was[j].Status) != domain.ChargeDisputeOpened {
			left := disputeMark(disputeFact(was[j].Status), d.ID)
			a.Marks = without(a.Marks, func(mark string) bool { return mark == left })
		}
		// A repair may give a dispute of format 1 a finer status, which is no news.
		refined := found && a.FromFormat1 && a.step.repairing()
		if t := disputeFact(d.Status); t != "" && a.mark(disputeMark(t, d.ID)) && !refined {
			a.counted(t).Dispute = &a.next.Disputes[i]
		}
	}
}
