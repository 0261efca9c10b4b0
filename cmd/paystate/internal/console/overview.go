package console

import (
	"regexp"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain/input"
)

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
		row := sourceRow{SourceStatus: s, Health: sourceHealth[s.Health]}
		for _, events := range s.Outcomes {
			row.Events += events
		}
		p.Rows, p.Unreadable = append(p.Rows, row), p.Unreadable+s.Outcomes[input.Unreadable]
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

var sourceHealth = map[node.SourceHealth]badge{
	node.Refusing: {"Refusing", bad}, node.WrongEnvironment: {"Wrong environment", bad}, node.LookupsFailing: {"Lookups failing", warning},
	node.UnreadableEvents: {"Unreadable events", warning}, node.HealthUnknown: {"Unknown", neutral},
	node.Untried: {"Nothing booked yet", neutral},
	node.Silent:  {"Silent", warning}, node.Receiving: {"Receiving", good},
}

// phrase is part of a sentence, with an address if it names something that has a page.
type phrase struct{ Text, Address string }

// names finds a leading name, a fact's id and an event's place in the log.
var names = regexp.MustCompile(`^([^\s:]+)(?::| is paused)|\b(fact_[0-9a-f]{32})\b|\b(event [0-9]+)\b`)

// Linked splits one of the status's problems around what it names.
func (v *visit) Linked(text string) (phrases []phrase) {
	text, done := plainTimes(text), 0
	for _, match := range names.FindAllStringSubmatchIndex(text, -1) {
		start, end := max(match[2], match[4], match[6]), max(match[3], match[5], match[7])
		phrases = append(phrases, phrase{Text: text[done:start]}, phrase{text[start:end], v.addressOf(text[start:end], text)})
		done = end
	}
	return append(phrases, phrase{Text: text[done:]})
}

func (v *visit) addressOf(name, sentence string) string {
	_, isSource := v.config.Sources[name]
	_, isDestination := v.config.Destinations[name]
	seq, isEvent := strings.CutPrefix(name, "event ")
	switch {
	case isSource && strings.Contains(sentence, "unreadable"):
		return link("/events", "source", name, "outcome", string(input.Unreadable))
	case isSource && (strings.Contains(sentence, "tie-out") || strings.Contains(sentence, "tied out")):
		return link("/tie-out", "source", name)
	case isSource:
		return link("/events", "source", name)
	case isDestination, strings.HasPrefix(name, "fact_"):
		return "/deliveries"
	case isEvent && v.view != nil:
		return link("/event", "seq", seq)
	}
	return ""
}
