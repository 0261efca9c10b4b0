package finance

import (
	"strings"
	"testing"
	"time"
)

func FuzzTextCellStaysTextAndCanBeUndone(f *testing.F) {
	for _, text := range []string{"", "ORDER-1", "=1+1", "+1", "-1", "@x", "\t=1", "\r=1", " =1", "\u200b=1", "＝1", "'quoted"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cell := textCell(text)
		if strings.IndexAny(cell, "=+-@\t\r\n ") == 0 || strings.TrimPrefix(cell, "'") != text {
			t.Fatalf("%q became %q", text, cell)
		}
	})
}

func TestAMonthBeginsAtItsZonesFirstInstant(t *testing.T) {
	for _, c := range [][4]string{
		{"2026-12", "UTC", "2026-12-01T00:00:00Z", "2027-01-01T00:00:00Z"},
		{" 2026-03 ", "Europe/Berlin", "2026-02-28T23:00:00Z", "2026-03-31T22:00:00Z"},
		{"2023-10", "America/Asuncion", "2023-10-01T04:00:00Z", "2023-11-01T03:00:00Z"}, // its clocks skipped that midnight
	} {
		zone, err := Zone(c[1])
		if err != nil {
			t.Fatal(err)
		}
		from, to, err := monthBounds(c[0], zone)
		if got := [4]string{c[0], c[1], from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339)}; err != nil || got != c {
			t.Errorf("got %v, %v; want %v", got, err, c)
		}
	}
}

func TestEveryListedZoneLoadsInAnyCase(t *testing.T) {
	for _, name := range Zones() {
		if zone, err := Zone(strings.ToLower(name)); err != nil || zone.String() != name {
			t.Errorf("%s gave %v, %v", name, zone, err)
		}
	}
}
