package console

import (
	"net/url"
	"reflect"
	"testing"
)

func FuzzAHeldFormSurvivesItsCookie(f *testing.F) {
	f.Add("fee\nagreed & paid", "accept")
	f.Add("\x00\xff", "\n")
	f.Fuzz(func(t *testing.T, note, action string) {
		if stray, held := decodeHeldForm(note); held && !ownAddress.MatchString(stray.Action) {
			t.Fatalf("%q posts to %s", note, stray.Action)
		}
		if len(note)+3*len(action) > maxForm/2 {
			t.Skip()
		}
		form := newHeldForm("/resolve?id=1", url.Values{"note": {note}, "action": {action}, "csrf": {"old"}})
		if got, held := decodeHeldForm(form.encode()); !held || !reflect.DeepEqual(got, form) {
			t.Fatalf("%+v became %+v", form, got)
		}
	})
}

func FuzzAnIDSurvivesItsLinkAndTheWayBack(f *testing.F) {
	for _, id := range []string{"..", "a/b?c#d&source=e", "\x00\r\n+%2F", "\xff"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		v := visit{params: url.Values{"back": {objectLink("charge", "shop", id)}}}
		address, err := url.Parse(v.back())
		if err != nil || address.Path != "/charge" || address.Query().Get("id") != id || address.Query().Get("source") != "shop" {
			t.Fatalf("%q became %s (%v)", id, v.back(), err)
		}
	})
}
