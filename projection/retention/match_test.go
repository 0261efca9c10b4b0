package retention

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/paystate/paystate/domain/input"
)

func TestTextIsFoundHoweverItIsWritten(t *testing.T) {
	for _, c := range []struct {
		text, body string
		want       bool
	}{
		{"ana@example.com", `{"email":"Ana@Example.COM"}`, true},
		{"ana@example.com", `{"email":"ana\u0040example.com"}`, true},
		{"ana@example.com", `{"meta":"{\"email\":\"ana\\u0040example.com\"}"}`, true},
		{"ana@example.com", `{"email":"ana\u0040example.com`, true},
		{"ana+shop@example.com", `{"url":"https:\/\/shop\/?rate=5%&to=ana+shop%40example.com"}`, true},
		{"ana lima", `name=Ana+Lima&id=tr_1`, true},
		{"o'neil", `{"html":"O&#39;Neil"}`, true},
		{"joão", `{"name":"JO\u00c3O"}`, true},
		{"joão", "{\"name\":\"Joa\u0303o\"}", true},
		{"joão", "name=Jo\xe3o", true},
		{"joão", "name=Jo%C3%A3o", true},
		{"straße", `"STRASSE 1"`, true},
		{"ışık", `"IŞIK"`, true},
		{"𠮷田さん", `"\ud842\udfb7\u7530さん"`, true},
		{"12/b street", `"12\/B Street"`, true},
		{`corp\tom`, `user=corp\tom`, true},
		{"5511999990000", `{"phone":5511999990000}`, true},
		{"ana@example.com", `{"a":"ana@","b":"example.com"}`, false},
		{"nina", `{"address":"Rua 1\nina"}`, false},
		{"u0040", `"\u0040"`, false},
		{"abc", `\u12 \ %4 % \ud842\`, false},
	} {
		if got := containing(c.text)([]byte(c.body)); got != c.want {
			t.Errorf("%q in %q: got %t", c.text, c.body, got)
		}
	}
}

func TestAnIDMatchesOnlyAsAWholeString(t *testing.T) {
	for body, want := range map[string]bool{`{"id":"cus_1"}`: true, `"cus\u005f1"`: true, `"cus_12"`: false, `"CUS_1"`: false} {
		if got := naming("cus_1")([]byte(body)); got != want {
			t.Errorf("%s: got %t", body, got)
		}
	}
}

func TestAReadingIsSearchedWithoutItsFieldNames(t *testing.T) {
	text := textOf(&input.Archived{Reading: input.Reading{Snapshots: []input.Snapshot{{CustomerID: "cus_1", Aliases: []string{"x"}}}}})
	if containing("snapshots")(text) || !naming("cus_1")(text) || !naming("x")(text) {
		t.Errorf("got %s", text)
	}
}

func FuzzWhatWasEncodedIsFound(f *testing.F) {
	f.Add("Ana <ana@example.com>", []byte(`\ud842\u%`))
	f.Add(`"\n 100%`, []byte(`\`))
	f.Fuzz(func(t *testing.T, text string, noise []byte) {
		match := containing(text)
		match(noise)
		if !utf8.ValidString(text) || strings.TrimSpace(text) == "" {
			return
		}
		asJSON, _ := json.Marshal(text)
		for _, body := range []string{string(asJSON), url.QueryEscape(text)} {
			if !match([]byte(body)) {
				t.Errorf("%q is not found in %s", text, body)
			}
		}
	})
}
