package finance

import (
	_ "embed"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a month must end at the same instant on every machine
)

// zoneList is UTC and the names in the tz database's zone.tab, which is in the public domain. Go cannot list its zones.
//
//go:embed zones.txt
var zoneList string

// Zones are the names to choose from.
func Zones() []string { return strings.Fields(zoneList) }

// Zone finds an IANA time zone. Those in Zones may have any letter case.
func Zone(name string) (*time.Location, error) {
	for listed := range strings.FieldsSeq(zoneList) {
		if strings.EqualFold(listed, name) {
			name = listed
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("the time zone %.40q is not an IANA name such as UTC or Europe/Lisbon", name)
	}
	return zone, nil
}

const monthLayout = "2006-01"

// monthBounds gives the first instant of a month such as 2026-11, and that of the next.
func monthBounds(text string, zone *time.Location) (from, to time.Time, err error) {
	first, err := time.Parse(monthLayout, strings.TrimSpace(text))
	if err != nil {
		return from, to, fmt.Errorf("the month %.40q is not like 2026-11", text)
	}
	return startOf(first, zone), startOf(first.AddDate(0, 1, 0), zone), nil
}

// Instant reads an RFC 3339 time, or a date, which begins in the zone. Empty text gives the zero time.
func Instant(text string, zone *time.Location) (time.Time, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if text == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return startOf(day, zone), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, fmt.Errorf("the time %.40q is neither like 2026-11-30 nor like 2026-11-30T17:00:00Z", text)
	}
	return t, nil
}

// startOf is a date's first instant, also where the clocks skip its midnight.
func startOf(date time.Time, zone *time.Location) time.Time {
	t := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, zone)
	if t.Day() != date.Day() {
		_, t = t.ZoneBounds()
	}
	return t
}

// JustAfter is the end of a period that includes t. The ledger's times are whole microseconds.
func JustAfter(t time.Time) time.Time { return t.Truncate(time.Microsecond).Add(time.Microsecond) }
