package payload

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// Stored events were first read by the standard library, and must read the same for ever.
func FuzzDecodeAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`{"id":"a","id":"b"}`, `{"ID":"a","Order_Ref":1,"orderref":2,"order-ref":3}`, `{"data":[],"id":1e400}`, `{"data":{"id":1},"data":{"k":2}}`,
		`{"data":{"\u212a":1}}`, `{"id":"\ud800"}`, `{"id":1} x`, `{"id":1,"data":{"id":tru}}`, `{"id": { "a" : 1 } ,"data":null}`,
		`{"items":[{"id":1},7,{"id":3}],"id":2}`, `{"items":[{"id":1},{"id":2}],"items":[{}]}`, `{"more":"x","id":2}`,
	} {
		f.Add(seed)
	}
	type inner struct{ ID, K Value }
	type event struct {
		ID       Value `json:"id"`
		OrderRef Value `json:"order_ref"`
		Data     inner
		More     *inner
		Items    []inner
	}
	f.Fuzz(func(t *testing.T, body string) {
		if !utf8.ValidString(body) || !strings.HasPrefix(body, "{") {
			t.Skip()
		}
		var got, want event
		wantErr := json.Unmarshal([]byte(body), &want)
		r, err := Decode([]byte(body), &got)
		switch {
		case (err == nil) != json.Valid([]byte(body)):
			t.Fatalf("Decode gave %v, and the standard library %v", err, wantErr)
		case err == nil && ((r.Err() == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want)):
			t.Fatalf("Decode gave %+v (%v), and the standard library %+v (%v)", got, r.Err(), want, wantErr)
		}
	})
}

func TestASyntaxErrorQuotesNoKeyOrValue(t *testing.T) {
	for _, body := range []string{`{"ann@example.com":tru}`, `{"a":"ann@example.com\x"}`, `{"ann@example.com" 1}`, `{"a":"\uann@example.com"}`} {
		if _, err := Decode([]byte(body), new(struct{})); err == nil || strings.Contains(err.Error(), "example") {
			t.Errorf("%s gave %v", body, err)
		}
	}
}
