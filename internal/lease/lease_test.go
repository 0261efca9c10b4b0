package lease

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestKeepExtendsThroughFailuresUntilReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		extended := 0
		release := Keep(4*time.Second, func() error { extended++; return errors.New("no connection") })
		time.Sleep(5500 * time.Millisecond)
		release()
		time.Sleep(time.Minute)
		if extended != 5 {
			t.Errorf("extended %d times, want 5", extended)
		}
	})
}
