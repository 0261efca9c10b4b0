package adaptertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/provider"
)

// Case is one payload and the start of what Describe must give for it.
type Case struct {
	Name     string
	Body     Object
	Settings input.Settings
	Want     string
}

// Describe puts what Read or ReadLookup returned into one line.
func Describe(r input.Reading, err error) string {
	if err = cmp.Or(err, r.Check()); err != nil {
		return "unreadable: " + err.Error()
	}
	if r.Ignored != "" {
		return "ignored: " + r.Ignored
	}
	var line string
	if r.Ask != (input.Ref{}) {
		line = fmt.Sprintf("ask %s %s; ", r.Ask.Type, r.Ask.ID)
	}
	snapshots, _ := json.Marshal(r.Snapshots) // they hold nothing that cannot be encoded
	return line + fmt.Sprintf("%s %s %s", r.Kind, r.ObjectID, strings.ReplaceAll(string(snapshots), `"`, ""))
}

// Read checks each case.
func Read(t *testing.T, read func([]byte, input.Settings) (input.Reading, error), cases []Case) {
	t.Helper()
	for _, c := range cases {
		if got := Describe(read([]byte(c.Body.String()), c.Settings)); c.Want == "" || !strings.HasPrefix(got, c.Want) {
			t.Errorf("%s:\n got %s\nwant %s", c.Name, got, c.Want)
		}
	}
}

// Fuzz checks that no body panics or gives a long reason, and that whatever passes Check folds, is stored,
// and changes nothing a second time.
func Fuzz(f *testing.F, p provider.Description, seeds ...Object) {
	for _, seed := range seeds {
		f.Add([]byte(seed.String()))
	}
	settings := input.Settings{Currency: "USD", CanLookUp: true, Options: p.Keys().Options().Encode()}
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := p.Read(body, settings)
		survives(t, input.FromWebhook, r, err)
		if p.ReadLookup != nil {
			r, err = p.ReadLookup(body, settings)
			survives(t, input.FromLookup, r, err)
		}
	})
}

func survives(t *testing.T, origin input.Origin, r input.Reading, err error) {
	if reason := fmt.Sprint(err, r.Ignored); len(reason) > 2*domain.MaxText {
		t.Fatalf("a reason of %d bytes", len(reason))
	}
	if err != nil || r.Check() != nil || r.Ignored != "" || r.Kind == "" {
		return
	}
	e := input.Event{Source: "shop", ID: "1", Origin: origin, StartedAt: At(0), StoredAt: At(1)}
	objects := fold.Objects{}
	first := objects.Apply(e, r)
	if first.Outcome == input.Unreadable || !first.State.Exists() {
		return
	}
	stored, err := first.State.Encode(nil)
	if err != nil {
		t.Fatal(err)
	}
	state, err := fold.DecodeState(stored)
	if err != nil {
		t.Fatal(err)
	}
	objects[first.Key] = state
	for _, fact := range objects.Apply(e, r).Facts {
		if first.Outcome != input.Conflict && fact.Entry != nil {
			t.Fatalf("a repeat booked %+v", fact.Entry)
		}
	}
}
