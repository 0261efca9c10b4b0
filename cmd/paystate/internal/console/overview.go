package console

import (
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
)

// refusalNews is how long a refusal with nothing accepted since marks its source.
const refusalNews = 15 * time.Minute

type overviewPage struct {
	node.Status
	Rows              []sourceRow
	Unreadable        int64
	Dead, Undelivered uint64
	// OutboxUnknown says that those two could not be counted.
	OutboxUnknown bool
	// Trends is nil while the view cannot be read.
	Trends *trends
}

type sourceRow struct {
	node.SourceStatus
	Health badge
	Events int64
}

func showOverview(v *visit) (err error) {
	p := overviewPage{Status: v.node.Status(v.ctx)}
	for _, s := range p.Sources {
		row := sourceRow{SourceStatus: s, Health: health(s)}
		for _, events := range s.Outcomes {
			row.Events += events
		}
		p.Rows, p.Unreadable = append(p.Rows, row), p.Unreadable+s.Outcomes[domain.Unreadable]
	}
	for _, d := range p.Destinations {
		p.Dead, p.Undelivered, p.OutboxUnknown = p.Dead+d.Dead, p.Undelivered+d.Waiting+d.Retrying, p.OutboxUnknown || d.Unknown != ""
	}
	if v.view != nil {
		if p.Trends, err = newTrends(v, v.view.Head().Event.Seq); err != nil {
			p.Trends, p.Healthy, p.Problems = nil, false, append(p.Problems, "The charts cannot be drawn: "+err.Error())
		}
	}
	return render(v, "overview", heading{Title: "Overview", Section: "/"}, p)
}

func health(s node.SourceStatus) badge {
	switch refused, accepted := s.LastRefusedAt, s.LastAcceptedAt; {
	case refused != nil && time.Since(*refused) < refusalNews && (accepted == nil || refused.After(*accepted)):
		return badge{"Refusing", bad}
	case s.Reconciliation != nil && s.Reconciliation.Failing:
		return badge{"Lookups failing", warning}
	case s.Outcomes[domain.Unreadable] > 0:
		return badge{"Unreadable events", warning}
	case accepted == nil:
		return badge{"No webhook yet", neutral}
	case time.Since(*accepted) > 24*time.Hour:
		return badge{"Silent", warning}
	}
	return badge{"Receiving", good}
}
