package wait

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestEachDeadlineIsWithinAHundredthOfTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deadlines := Deadlines{Limit: time.Second}
		first := deadlines.Next()
		for range 1000 {
			time.Sleep(3 * time.Millisecond)
			if end, _ := deadlines.Next().Deadline(); time.Until(end) > time.Second || time.Until(end) < 990*time.Millisecond {
				t.Fatalf("a context ends in %v", time.Until(end))
			}
		}
		if first.Err() == nil {
			t.Error("the first context has not ended")
		}
	})
}
