package status

import (
	"testing"
	"time"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/signature"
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

func TestAWrongSignatureOnAnotherNodeOutlastsPingsForADay(t *testing.T) {
	wrong := time.Now().Add(-100 * time.Hour)
	shared := map[string]latestWebhooks{"shop": {RefusedAt: wrong, Refusal: ingest.Result(signature.Wrong), WronglySignedAt: wrong}}
	for _, c := range []struct {
		own      latestWebhooks
		refusing bool
	}{
		{latestWebhooks{AcceptedAt: wrong.Add(23 * time.Hour)}, true},
		{latestWebhooks{AcceptedAt: wrong.Add(25 * time.Hour)}, false},
		{latestWebhooks{AcceptedAt: wrong.Add(time.Minute), SignedAt: wrong.Add(time.Minute)}, false},
	} {
		stats, source := webhookStats{sources: map[string]*sourceStats{"shop": {latest: c.own}}}, SourceStatus{Name: "shop"}
		stats.merge(shared, []string{"shop"})
		stats.describe(&source)
		new(Status).judgeSource(&source, true, "")
		if (source.Health == Refusing) != c.refusing {
			t.Errorf("after %+v it is %s", c.own, source.Health)
		}
	}
}
