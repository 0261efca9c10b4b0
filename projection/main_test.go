package projection_test

import (
	"testing"

	"github.com/paystate/paystate/internal/tuning"
)

func TestMain(m *testing.M) {
	tuning.Projection = tuning.TinyProjection
	m.Run()
}
