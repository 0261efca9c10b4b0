package payload_test

import (
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

func TestAPeriodIsRecognisedWhicheverDayItBegins(t *testing.T) {
	for day := range 2 * 366 {
		start := time.Date(2027, 1, 1+day, 9, 0, 0, 0, time.UTC)
		for want, end := range map[input.Period]time.Time{
			{Interval: domain.Day, Count: 3}: start.AddDate(0, 0, 3), {Interval: domain.Week, Count: 1}: start.AddDate(0, 0, 7),
			{Interval: domain.Month, Count: 1}: start.AddDate(0, 1, 0), {Interval: domain.Month, Count: 2}: start.AddDate(0, 2, 0),
			{Interval: domain.Month, Count: 3}: start.AddDate(0, 3, 0), {Interval: domain.Month, Count: 6}: start.AddDate(0, 6, 0),
			{Interval: domain.Year, Count: 1}: start.AddDate(1, 0, 0),
		} {
			if got := payload.PeriodBetween(start, end); got == nil || *got != want {
				t.Fatalf("%s to %s is %v, want %v", start, end, got, want)
			}
		}
		if got := payload.PeriodBetween(start, start.Add(5*time.Minute)); got != nil {
			t.Fatalf("five minutes are %v", got)
		}
	}
}
