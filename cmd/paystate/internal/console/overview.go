package console

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

type overviewPage struct {
	status.Status
	Rows              []sourceRow
	Held, Unreadable  int64
	Dead, Undelivered uint64
	// OutboxUnknown says that those two could not be counted.
	OutboxUnknown bool
	Leads         []tab
	// Trends is nil while the view cannot be read.
	Trends *trends
}

type sourceRow struct {
	status.SourceStatus
	Health          badge
	Events, Refused int64
}

var refusalTexts = map[ingest.Result]string{
	ingest.Result(signature.Wrong): "Its signature fits none of this source’s secrets. If the provider sent it, copy the endpoint’s " +
		"signing secret into the configuration again. Providers retry, so it should then arrive.",
	ingest.Result(signature.Missing):          "It was not signed, so it probably did not come from the provider.",
	ingest.Result(signature.Malformed):        "Its signature is not in this provider’s form. Check that the right provider posts to this source.",
	ingest.Result(signature.Untimely):         "It was signed too long ago, or this node’s clock is wrong.",
	ingest.Result(signature.WrongCredentials): "Its user name or password is not the configured one.",
	ingest.Result(signature.Untrusted):        "It was signed with a certificate that is not the provider’s.",
	ingest.Result(signature.OtherEnvironment): "It is from the provider’s test environment and this source is live, or the other way round.",
}

// Why explains the latest refusal, and says what to do about it.
func (r sourceRow) Why() string {
	return cmp.Or(refusalTexts[r.LastRefusal], "The reason was: "+strings.ToLower(label(r.LastRefusal))+".")
}

func showOverview(v *visit) (err error) {
	p := overviewPage{Status: v.node.Monitor.Status(v.ctx)}
	p.Leads = v.leads(p.Status)
	for _, s := range p.Sources {
		row := sourceRow{SourceStatus: s, Health: sourceHealth[s.Health]}
		for _, events := range s.Outcomes {
			row.Events += events
		}
		for _, refused := range s.Refusals {
			row.Refused += refused
		}
		p.Rows, p.Unreadable = append(p.Rows, row), p.Unreadable+s.Outcomes[input.Unreadable]
	}
	for _, d := range p.Destinations {
		p.Dead, p.Undelivered, p.OutboxUnknown = p.Dead+d.Dead, p.Undelivered+d.Waiting+d.Retrying, p.OutboxUnknown || d.Unknown != ""
	}
	if v.view != nil {
		counts, _ := v.view.Counts(v.ctx, v.now()) // the status says so if the view cannot be read
		p.Held = heldOrders(counts, view.AnyHold)
		if p.Trends, err = newTrends(v, v.view.Head().Event.Seq); err != nil {
			p.Trends, p.Healthy, p.Problems = nil, false, append(p.Problems, "The charts cannot be drawn. "+v.describe(err))
		}
	}
	return render(v, "overview", heading{Title: "Overview", Section: "/"}, p)
}

var sourceHealth = map[status.SourceHealth]badge{
	status.Refusing:         {"Refusing", query.Bad},
	status.WrongEnvironment: {"Wrong environment", query.Bad},
	status.LookupsFailing:   {"Lookups failing", query.Warning},
	status.UnreadableEvents: {"Unreadable events", query.Warning},
	status.HealthUnknown:    {"Unknown", query.Neutral},
	status.Untried:          {"Nothing booked yet", query.Neutral},
	status.Silent:           {"Silent", query.Warning},
	status.Receiving:        {"Receiving", query.Good},
}

// leads gives a link to each page that has more on the status's problems and warnings.
func (v *visit) leads(s status.Status) (links []tab) {
	for _, source := range s.Sources {
		if source.Outcomes[input.Unreadable] > 0 {
			address := link("/events", "source", source.Name, "outcome", string(input.Unreadable))
			links = append(links, tab{Name: "Unreadable events at " + source.Name, Address: address})
		}
		for _, m := range v.node.Finance.TieOutDifferences(v.ctx, source.Name) {
			month, _ := time.Parse("2006-01", m.Month) // finance writes it so
			links = append(links, tab{
				Name:    "The tie-out of " + source.Name + " for " + month.Format("January 2006"),
				Address: link("/tie-out", "source", source.Name, "month", m.Month, "zone", "UTC"),
			})
		}
	}
	if slices.ContainsFunc(s.Destinations, func(d outbox.Status) bool { return d.Dead+d.Retrying > 0 || d.Paused }) {
		links = append(links, tab{Name: "Deliveries to your systems", Address: "/deliveries"})
	}
	return links
}
