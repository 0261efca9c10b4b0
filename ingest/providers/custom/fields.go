package custom

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// fields picks values out of one payload. An error names the key in the mapping and its path.
type fields struct {
	*payload.Reader
	mapping  *mapping
	settings input.Settings
	body     []byte
	// document holds numbers as json.Number, so that none passes through a float.
	document any
	// at is the event's time.
	at time.Time
	// section is the kind of the one that is being read, and status is our word for its object's status.
	section, status string
}

func newFields(m *mapping, body []byte, settings input.Settings) (*fields, error) {
	r, err := payload.Decode(body, &struct{}{})
	if err != nil {
		return nil, err
	}
	f := &fields{Reader: r, mapping: m, settings: settings, body: body}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	return f, decoder.Decode(&f.document)
}

func valueOf(node any) payload.Value {
	text, _ := json.Marshal(node) // it was decoded from JSON
	return payload.Value(text)
}

// get gives the name for errors, and the first value that the paths find, or else the fixed value that follows them.
func (f *fields) get(key string, paths pathList) (name string, value payload.Value) {
	for _, text := range paths {
		if !isPath(text) {
			return name, valueOf(text)
		}
		own := fmt.Sprintf("%.80s, the %s", text, strings.TrimSpace(f.section+" "+key))
		name = cmp.Or(name, own)
		found := f.mapping.paths[text].Select(f.document)
		if len(found) > 1 {
			f.Fail(own, "finds "+strconv.Itoa(len(found))+" values, and must find one")
			return own, ""
		}
		if len(found) == 1 && found[0] != nil && found[0] != "" {
			return own, valueOf(found[0])
		}
	}
	return name, ""
}

// word is a value that names one of a few choices, which may be a number, true or false.
func word(v payload.Value) string {
	if v == "true" || v == "false" {
		return string(v)
	}
	return v.Word()
}

var halfPair = regexp.MustCompile(`(?i)\\ud[89a-f]`)

func (f *fields) optionalID(key string, paths pathList) string {
	name, v := f.get(key, paths)
	id := f.OptionalID(name, v)
	if strings.Contains(id, "\uFFFD") && halfPair.Match(f.body) { // two such ids would decode alike
		f.Fail(name, "holds half of a surrogate pair, so it is not Unicode text")
		return ""
	}
	return id
}

func (f *fields) id(key string, paths pathList) string {
	id := f.optionalID(key, paths)
	if id == "" && len(paths) > 0 {
		name, _ := f.get(key, paths)
		f.Fail(name, "missing")
	}
	return id
}

// label reads what may have any shape without harm, such as a reference in metadata.
func (f *fields) label(key string, paths pathList) string {
	_, v := f.get(key, paths)
	return v.Text()
}

func (f *fields) time(key string, paths pathList) time.Time {
	name, v := f.get(key, paths)
	return readTime(f.Reader, name, v)
}

// optionalTime is for a time that decides nothing, so a bad one leaves the event readable.
func (f *fields) optionalTime(key string, paths pathList) time.Time {
	name, v := f.get(key, paths)
	return readTime(payload.Optional(), name, v)
}

// detail is a label that is left out if it is too long.
func (f *fields) detail(key string, paths pathList) string {
	return payload.Optional().OptionalID(f.get(key, paths))
}

// describe reads who bought, and for which order. A path of its own wins over a key of the metadata.
func (f *fields) describe(snapshot *input.Snapshot, s *section) {
	snapshot.OrderRef, snapshot.CustomerRef = f.label("order_ref", s.OrderRef), f.detail("customer_ref", s.CustomerRef)
	snapshot.CustomerID = f.detail("customer_id", s.CustomerID)
	_, metadata := f.get("metadata", s.Metadata)
	payload.MetadataOf(metadata).Describe(snapshot, f.settings)
}

// readTime also takes Unix milliseconds, which have 13 digits from 2001 to 2286.
func readTime(r *payload.Reader, name string, v payload.Value) time.Time {
	if milliseconds, err := strconv.ParseInt(v.Text(), 10, 64); err == nil && len(v.Text()) == 13 {
		return time.UnixMilli(milliseconds).UTC()
	}
	return r.Time(name, v)
}

// translate gives our word for a value. With no table, the provider's words must be ours.
func (f *fields) translate(key string, paths pathList, table wordTable, ours []string) string {
	fixed := slices.IndexFunc(paths, func(text string) bool { return !isPath(text) })
	if fixed >= 0 {
		if _, v := f.get(key, paths[:fixed]); !v.Given() {
			return normal(paths[fixed])
		}
	}
	name, v := f.get(key, paths)
	if len(table) == 0 && slices.Contains(ours, word(v)) {
		return word(v)
	}
	for theirs, meaning := range table {
		if v.Given() && normal(theirs) == word(v) {
			return string(meaning)
		}
	}
	f.Refuse(name, v, "in the mapping's list")
	return ""
}

// money reads a section's amounts, which share a unit and a currency.
type money struct {
	*fields
	section  *section
	currency string
	// signed allows a negative amount.
	signed bool
}

func (f *fields) money(s *section) money {
	var amounts []payload.Value
	for _, paths := range []pathList{s.Amount, s.Received, s.Refunded} {
		if _, v := f.get("amount", paths); v.Text() != "0" || len(amounts) == 0 {
			amounts = append(amounts, v)
		}
	}
	name, code := f.get("currency", s.Currency)
	var r payload.Reader
	m := money{fields: f, section: s, currency: r.Currency(code, f.settings, amounts...)}
	if r.Err() != nil {
		f.Refuse(cmp.Or(name, "currency"), code, "a currency code")
	}
	return m
}

func (m money) amount(key string, paths pathList) *domain.Amount {
	name, v := m.get(key, paths)
	decimal, minorUnits := m.Decimal, m.MinorUnits
	if m.signed {
		decimal, minorUnits = m.SignedDecimal, m.SignedMinorUnits
	}
	switch {
	case !v.Given() || m.currency == "":
		return nil
	case m.section.AmountUnit == "major":
		return decimal(name, v)
	case m.section.RoundAmounts:
		if units := payload.Optional().Decimal(name, v); units != nil && !units.IsZero() {
			v = payload.Value(units.Share(*units, *units, 0).String())
		}
	}
	return minorUnits(name, v, m.decimals())
}

// optional is an amount that the payment does not depend on. It is nil if it is 0 or cannot be read.
func (m money) optional(key string, paths pathList) *domain.Amount {
	lenient := *m.fields
	lenient.Reader, m.fields = payload.Optional(), &lenient
	if amount := m.amount(key, paths); !orZero(amount).IsZero() {
		return amount
	}
	return nil
}

func (m money) decimals() uint8 {
	if m.section.Decimals != nil {
		return uint8(*m.section.Decimals) //nolint:gosec // checked to be from 0 to 18
	}
	return m.Exponent(m.currency)
}

// required is the section's amount. A wrong path must not pass for a payment with no amount, which would ship.
func (m money) required() *domain.Amount {
	amount := m.amount("amount", m.section.Amount)
	if amount == nil && len(m.section.Amount) > 0 && !m.section.AmountOptional {
		name, _ := m.get("amount", m.section.Amount)
		m.Fail(name, "missing")
	}
	return amount
}

func orZero(amount *domain.Amount) domain.Amount { return *cmp.Or(amount, &domain.Amount{}) }
