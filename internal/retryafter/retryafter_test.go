package retryafter

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	now := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, " 7 ": 7 * time.Second, "3601": time.Hour, "99999999999999999999999": time.Hour,
		"Mon, 01 Jun 2026 12:00:30 GMT": 30 * time.Second, "Mon, 01 Jun 2026 11:00:00 GMT": 0, "Tue, 01 Jun 2027 12:00:00 GMT": time.Hour,
		"": 0, "-1": 0, "1.5": 0, "soon": 0,
	} {
		if got := Parse(header, now, time.Hour); got != want {
			t.Errorf("%q gave %s, want %s", header, got, want)
		}
	}
}
