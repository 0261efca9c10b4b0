package node

import (
	"testing"
	"time"
)

func TestTimeAloneNeverMakesASourceWell(t *testing.T) {
	ago := func(d time.Duration) *time.Time { return new(time.Now().Add(-d)) }
	for _, c := range []struct {
		accepted, refused *time.Time
		want              SourceHealth
	}{
		{ago(time.Hour), ago(16 * time.Minute), Refusing},
		{ago(1000 * time.Hour), ago(999 * time.Hour), Refusing},
		{nil, ago(999 * time.Hour), Refusing},
		{ago(15 * time.Minute), ago(16 * time.Minute), Receiving},
		{ago(silentAfter + time.Minute), nil, Silent},
		{nil, nil, Untried},
	} {
		source := SourceStatus{LastAcceptedAt: c.accepted, LastRefusedAt: c.refused, lastRead: *ago(1000 * time.Hour)}
		new(Status).judgeSource(&source, true, "")
		if source.Health != c.want {
			t.Errorf("accepted at %v and refused at %v, it is %s, want %s", c.accepted, c.refused, source.Health, c.want)
		}
	}
}
