package reconcile

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	_ "github.com/paystate/paystate/internal/fixedseed"
)

func TestNodesShareOneBudgetAndUrgentRequestsGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{}
		nodes := []*budget{newBudget(&w.shared, "shop", 60), newBudget(&w.shared, "shop", 60), newBudget(&w.shared, "shop", 60)}
		for i := range 12 {
			go func() {
				for nodes[i%3].take(t.Context(), routine) == nil {
					w.mu.Lock()
					w.requests = append(w.requests, request{})
					w.mu.Unlock()
				}
			}()
		}
		time.Sleep(10*time.Minute + time.Second/2)
		if got := len(w.requestsFor("")); got != 600+3 {
			t.Errorf("three nodes made %d requests in ten minutes, want 600 and half of a burst of 6", got)
		}

		began, before := time.Now(), len(w.requestsFor(""))
		for i := range 13 {
			if err := nodes[0].take(t.Context(), urgent); err != nil || i < 3 && time.Since(began) > 0 {
				t.Fatalf("urgent request %d waited %s: %v", i, time.Since(began), err)
			}
		}
		if got := len(w.requestsFor("")) - before; got > 0 {
			t.Errorf("%d routine requests passed urgent ones", got)
		}

		began = time.Now()
		nodes[0].hold(t.Context(), time.Minute)
		err := nodes[1].take(t.Context(), urgent)
		// The routine requests wake at the same instant, and each of the three that may pass can win a swap.
		if waited := time.Since(began); err != nil || waited < time.Minute || waited > time.Minute+time.Second/10 {
			t.Errorf("another node waited %s after a hold of a minute: %v", waited, err)
		}
	})
}

func TestLookupsBackOffAndEnd(t *testing.T) {
	s := Source{After: 10 * time.Minute, Every: time.Minute, GiveUp: day}
	var turns []int
	for minute := range 3 * 24 * 60 {
		if age := time.Duration(minute) * time.Minute; s.lookupsDue(age) > s.lookupsDue(age-time.Minute) {
			turns = append(turns, minute)
		}
	}
	if want := []int{10, 11, 13, 17, 25, 41, 73, 137, 265, 521, 881, 1241, 1440}; !slices.Equal(turns, want) {
		t.Errorf("lookups fall at minutes %v, want %v", turns, want)
	}
}

func TestNoChargeWaitsLongerThanTheLongestGap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		duration := func(name string) time.Duration {
			return time.Duration(rapid.Int64Range(1, int64(90*day)).Draw(t, name))
		}
		s := Source{After: duration("after"), Every: duration("every")}
		s.GiveUp = s.After + duration("span")
		age := s.After + duration("age") - 1
		if rises := s.lookupsDue(age+max(maxPollGap, s.Every)) > s.lookupsDue(age); rises != (age < s.GiveUp) {
			t.Fatalf("at the age of %s, another lookup is due: %t", age, rises)
		}
	})
}
