package journal

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
)

func TestAnEncodedFactIsTheFactsOwnJSON(t *testing.T) {
	if got, want := reflect.TypeFor[factWithText]().NumField(), reflect.TypeFor[domain.Fact]().NumField(); got != want {
		t.Fatalf("the encoder knows %d fields of a fact, which has %d", got, want)
	}
	charge := domain.Fact{
		ID: "fact_1", Type: domain.ChargeFulfill, Timestamp: time.Unix(1, 0).UTC(), Source: "shop", ObjectID: "ch_1", EventID: "ev_1",
		Data: domain.Object{Kind: domain.Charge, ID: "ch_1", Version: 2},
	}
	withAll, order := charge, charge
	withAll.Entry, withAll.Review, withAll.Dispute = &domain.Entry{ID: "e"}, &domain.Review{ID: "r"}, &domain.DisputeReport{ID: "d"}
	order.Data = domain.Object{Kind: domain.Order, ID: "order_1"}
	var encoder Encoder
	for i, f := range []domain.Fact{charge, withAll, order} {
		got, err := encoder.Fact(&f, i != 1)
		if want, _ := json.Marshal(f); err != nil || string(got) != string(want) {
			t.Errorf("fact %d is %s (%v), not %s", i, got, err, want)
		}
	}
}
