package embedded

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/limits"
)

func TestOnlyALongSilenceCountsAsStuck(t *testing.T) {
	for takes, want := range map[time.Duration]bool{0: false, limits.EmbeddedSilence - time.Second: false, limits.EmbeddedSilence + time.Second: true} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			assert.Equal(t, "stuck if an answer takes "+takes.String(), awaitStuck(ctx, func() { time.Sleep(takes) }), want)
			time.Sleep(takes) // the last probe ends
		})
	}
}
