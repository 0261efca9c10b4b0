package store

import (
	"testing"

	"github.com/paystate/paystate/internal/tuning"
)

func TestMain(m *testing.M) {
	tuning.Store, tuning.Busy = tuning.TinyStore, 8
	m.Run()
}
