package finance

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/projection/view"
)

// Choice picks money from the ledger, as a person typed it. Every ledger command, route and page takes one.
type Choice struct {
	Source      string `query:"source" doc:"One source instead of all."`
	Environment string `query:"environment" doc:"live, test or all. By default live, unless there is only test money."`
	Month       string `query:"month" doc:"Such as 2026-11, instead of from and to."`
	From        string `query:"from" doc:"A date or an RFC 3339 time, which is included."`
	To          string `query:"to" doc:"A date or an RFC 3339 time, which is left out."`
	Zone        string `query:"zone" doc:"The IANA time zone in which days and months begin. UTC by default."`
	By          string `query:"by" doc:"Whose time counts: booking or provider."`
}

// Environment says whether money is real.
type Environment string

// The environments. Both is chosen only on request.
const (
	Live Environment = "live"
	Test Environment = "test"
	Both Environment = "all"
)

// Scope is a Choice that has been understood.
type Scope struct {
	view.Range
	Zone        *time.Location
	Environment Environment

	config *config.Config
	// anyEnvironment and anyClock say that the choice left these to their defaults.
	anyEnvironment, anyClock bool
}

// Scope reads the choice, and names all that is wrong with it. Without an environment it picks live money.
func (c Choice) Scope(settings *config.Config) (Scope, error) {
	s := Scope{Range: view.Range{Source: strings.TrimSpace(c.Source)}, config: settings, anyEnvironment: c.Environment == "", anyClock: c.By == ""}
	var err, byErr, environmentErr error
	if s.Zone, err = Zone(cmp.Or(strings.TrimSpace(c.Zone), "UTC")); err != nil {
		return s, err
	}
	s.From, s.To, err = c.bounds(s.Zone)
	by, byErr := oneOf("by", c.By, "booking", "provider")
	s.ProviderTime = by == "provider"
	s.Environment, environmentErr = oneOf("environment", c.Environment, Live, Test, Both)
	return s, errors.Join(err, byErr, environmentErr)
}

func (c Choice) bounds(zone *time.Location) (from, to time.Time, err error) {
	switch {
	case c.Month != "" && c.From+c.To != "":
		return from, to, errors.New("give either a month, or from and to")
	case c.Month != "":
		return monthBounds(c.Month, zone)
	}
	from, fromErr := Instant(c.From, zone)
	to, toErr := Instant(c.To, zone)
	if !from.IsZero() && !to.IsZero() && !from.Before(to) {
		return from, to, errors.New("the range is empty: from must be before to")
	}
	return from, to, errors.Join(fromErr, toErr)
}

// oneOf finds a word in any letter case. Empty text gives the first.
func oneOf[T ~string](name, text string, words ...T) (T, error) {
	for _, word := range words {
		if text == "" || strings.EqualFold(strings.TrimSpace(text), string(word)) {
			return word, nil
		}
	}
	return "", fmt.Errorf("%s is %.40q, and must be one of %s", name, text, words)
}

// EnvironmentOf names an entry's or an object's own mark. What its source is set to today does not matter.
func EnvironmentOf(test bool) Environment {
	if test {
		return Test
	}
	return Live
}

func (s Scope) holds(test bool) bool {
	return s.Environment == Both || s.Environment == EnvironmentOf(test)
}

// estimates reports a source whose figures are not its provider's accounts, as an app store's are not.
func (s Scope) estimates(source string) bool {
	description := s.config.Sources[source].Description
	return description != nil && description.Estimates
}

// Clock says whose time counts.
func (s Scope) Clock() string {
	if s.ProviderTime {
		return "provider time"
	}
	return "booking time"
}

// Money says which money is counted.
func (s Scope) Money() string {
	if s.Environment == Both {
		return "live and test money"
	}
	return string(s.Environment) + " money"
}

// Period gives the first and the last day, or the times where the bounds are not midnights.
func (s Scope) Period() string {
	first, last := s.edges("2 Jan 2006", "2 Jan 2006 15:04:05")
	switch {
	case first == "" && last == "":
		return "All time"
	case first == "":
		return "Up to " + last
	case last == "":
		return "From " + first
	case first == last:
		return first
	}
	return first + " to " + last
}

func (s Scope) edges(dayLayout, timeLayout string) (first, last string) {
	edge := func(t time.Time, shift time.Duration) string {
		switch t = t.In(s.Zone); {
		case t.IsZero():
			return ""
		case t.Equal(startOf(t, s.Zone)):
			return t.Add(shift).Format(dayLayout)
		}
		return t.Format(timeLayout)
	}
	return edge(s.From, 0), edge(s.To, -time.Nanosecond)
}

// String says all that a figure depends on.
func (s Scope) String() string {
	return fmt.Sprintf("%s (%s), by %s: %s at %s", s.Period(), s.Zone, s.Clock(), s.Money(), cmp.Or(s.Source, "all sources"))
}

// FileName says the same as String, around a file's own name such as daily.csv.
func (s Scope) FileName(file string) string {
	name, extension, _ := strings.Cut(file, ".")
	first, last := s.edges(time.DateOnly, "2006-01-02T150405")
	parts := []string{
		name, cmp.Or(s.Source, "all"), string(s.Environment), cmp.Or(first, "start"), cmp.Or(last, "now"), s.Zone.String(), s.Clock(),
	}
	return strings.NewReplacer("/", "-", " ", "-").Replace(strings.Join(parts, "_")) + "." + extension
}
