package conformance

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

var (
	// words are the names, statuses and currencies in a sample, and fields all its members but the objects.
	words  = regexp.MustCompile(`:"[a-z_.]+"`)
	fields = regexp.MustCompile(`"\w+":("[^"]*"|[\w.]+)`)
)

// nullsInventNothing takes each field away in turn. What is left may be refused, but books no other figure.
func (s subject) nullsInventNothing(t *testing.T) {
	body := s.body()
	for _, field := range fields.FindAllStringSubmatchIndex(body, -1) {
		var readings [2]string
		for i, without := range []string{body[:field[2]] + "null" + body[field[3]:], body[:field[0]] + `"gone":0` + body[field[1]:]} {
			e := s.event(s.origin, without)
			r, err := s.Provider.ReadEvent(e)
			readings[i] = at.Describe(r, err)
			if err != nil || r.Ignored != "" {
				continue
			}
			var books at.Books
			books.Fold(t, e, r)
			if books.String() != s.Paid && !slices.Contains(s.Incomplete, books.String()) {
				t.Errorf("%s is %s", without, books.String())
			}
		}
		if readings[0] != readings[1] {
			t.Errorf("with %s null: %s; absent: %s", body[field[0]:field[1]], readings[0], readings[1])
		}
	}
}

func (s subject) readsAnyLayout(t *testing.T) {
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(s.body()), "", "\t"); err != nil {
		t.Fatal(err)
	}
	for _, body := range []string{
		s.body(),
		"\r\n\r\n" + strings.ReplaceAll(indented.String(), "\n", " \r\n\r\n") + "\r\n",
		strings.ReplaceAll(s.body(), "{", `{"new":[null,{"id":1e999}],"metadata":null,`),
		strings.ReplaceAll(s.body(), "{", `{"metadata":{"order_id":{"a":1},"n":2.5},`),
		s.body("$ID", `"\u0070\u0031"`),
		s.body("$AMOUNT", at.Text(s.Amount)),
		s.body("$AMOUNT", s.Amount+"0E-1"),
		s.body("$AMOUNT", at.Text(s.Amount+"e+0")),
		words.ReplaceAllStringFunc(s.body(), strings.ToUpper),
	} {
		s.mustPay(t, s.event(s.origin, body), "p1")
	}
}

var oddIDs = []string{".", "..", "a/b", "a?b=c#d", "100%", " a\r\n", `"`, "ação₹😀", "\uFFFD", strings.Repeat("x", domain.MaxText)}

func (s subject) idsAreOpaque(t *testing.T) {
	for _, id := range oddIDs {
		s.mustPay(t, s.event(s.origin, s.body("$ID", at.Text(id))), id)
	}
	s.mustPay(t, s.event(s.origin, s.body("$ID", "12345678901234567891")), "12345678901234567891")
	s.mustPay(t, s.event(s.origin, s.body("$ID", `"\ud83d\ude00"`)), "😀")
}

func (s subject) amountsAreExact(t *testing.T) {
	if s.Amount == "25" {
		s.mustPay(t, s.event(s.origin, s.body("$AMOUNT", "25.00")), "p1")
	} else { // which would be booked at a hundredth
		s.mustRefuse(t, s.body("$AMOUNT", `"25.00"`), s.AmountField+": ")
	}
	r := at.Must(t)(s.Provider.ReadEvent(s.event(s.origin, s.body("$AMOUNT", "123456789012345678901"))))
	if got := strings.ReplaceAll(at.Describe(r, nil), ".", ""); !strings.Contains(got, ":123456789012345678901") {
		t.Errorf("digits were lost: %s", got)
	}
}

func (s subject) namesWhatIsWrong(t *testing.T) {
	long := at.Text(strings.Repeat("9", domain.MaxText+1))
	for body, cause := range map[string]string{
		"":                            "not a JSON object",
		"null":                        "not a JSON object",
		"[" + s.body() + "]":          "not a JSON object",
		"{}":                          "missing",
		s.body()[:20]:                 "not JSON",
		s.body() + s.body():           "not JSON",
		"\uFEFF" + s.body():           "byte order mark",
		s.body("$ID", "\"\xff\""):     "not UTF-8",
		s.body("$ID", `"\ud800"`):     "surrogate",
		s.body("$ID", `""`):           s.IDField + ": missing",
		s.body("$ID", "[]"):           s.IDField + ": ",
		s.body("$ID", long):           "longer than 512 bytes",
		s.body("$AMOUNT", long):       "longer than 512 bytes",
		s.body("$AMOUNT", "1e999"):    "longer than 512 bytes",
		s.body("$AMOUNT", "-1"):       s.AmountField + ": ",
		s.body("$AMOUNT", `"NaN"`):    s.AmountField + ": ",
		s.body("$AMOUNT", "true"):     s.AmountField + ": ",
		s.body("$AMOUNT", `{"v":25}`): s.AmountField + ": ",
		s.body("$AMOUNT", at.Text(strings.Repeat("x", 400))): s.AmountField + ": ",
	} {
		s.mustRefuse(t, body, cause)
	}
	r, err := s.Provider.ReadEvent(s.event(s.origin, s.body("$AMOUNT", "-1")))
	if err == nil || r.Type == "" || r.Kind != domain.Charge || r.ObjectID != "p1" || r.Snapshots != nil {
		t.Errorf("an unreadable event keeps its type and object, and no more: %+v, %v", r, err)
	}
}
