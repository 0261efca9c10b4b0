package retention

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// ErrInvalid marks a request that can never work as it stands. No error quotes what was searched for.
var ErrInvalid = errors.New("nothing was erased")

// ErasureRequest has exactly one of Containing, Order and Customer.
type ErasureRequest struct {
	Containing string `json:"containing,omitempty" doc:"Text, such as an email address. Letter case and escaping do not matter."`
	Order      string `json:"order,omitempty" doc:"An order reference."`
	Customer   string `json:"customer,omitempty" doc:"A provider's customer id."`
	Confirm    bool   `json:"confirm,omitempty" doc:"Without it, nothing is removed."`
}

// ErasurePlan is what an erasure takes.
type ErasurePlan struct {
	Bodies  []view.Event     `json:"bodies" doc:"The events that lose their bodies."`
	Remains []view.Event     `json:"remains" doc:"Up to 100 events that will still hold the text: in an id, a reference or a note."`
	Damaged []string         `json:"damaged_files" doc:"Files on this node with bytes cut out of a damaged store. They are not searched."`
	Erasure *archive.Erasure `json:"erasure" doc:"Its record, or null without confirm."`
}

// selector trims the request, and names its one criterion.
func (r *ErasureRequest) selector() (string, error) {
	var given []string
	for name, value := range map[string]*string{"containing": &r.Containing, "order": &r.Order, "customer": &r.Customer} {
		*value = strings.TrimSpace(strings.TrimPrefix(*value, "\uFEFF"))
		if *value != "" {
			given = append(given, name)
		}
	}
	switch {
	case len(given) != 1:
		return "", fmt.Errorf("%w: give exactly one of containing, order and customer", ErrInvalid)
	case len(r.Containing+r.Order+r.Customer) > limits.Text:
		return "", fmt.Errorf("%w: %s is longer than %d bytes", ErrInvalid, given[0], limits.Text)
	case r.Containing != "" && utf8.RuneCountInString(r.Containing) < limits.ErasureText:
		return "", fmt.Errorf("%w: the text needs at least %d characters", ErrInvalid, limits.ErasureText)
	}
	return given[0], nil
}

// search gathers the events that a request is about.
type search struct {
	*Keeper
	ErasureRequest
	view    *view.View
	matches func([]byte) bool
	through uint64

	// withBody are the providers' events that still have one.
	withBody archive.Ranges
	objects  map[domain.Key]bool
	chosen   map[uint64]view.Event
	remains  []view.Event
}

func (k *Keeper) plan(ctx context.Context, v *view.View, r ErasureRequest) (ErasurePlan, error) {
	s := &search{
		Keeper: k, ErasureRequest: r, view: v, matches: naming(r.Order + r.Customer), through: v.Head().Event.Seq,
		objects: map[domain.Key]bool{}, chosen: map[uint64]view.Event{}, remains: []view.Event{},
	}
	if r.Containing != "" {
		s.matches = containing(r.Containing)
	}
	if err := k.archive.Read(ctx, record.Position{}, s.through, func(m streams.Message) error { return s.examine(ctx, m) }); err != nil {
		return ErasurePlan{}, err
	}
	if err := s.addMembers(ctx); err != nil {
		return ErasurePlan{}, err
	}
	for key := range s.objects {
		if err := eachEvent(ctx, v, view.EventFilter{Source: key.Source, Kind: key.Kind, ObjectID: key.ID}, s.choose); err != nil {
			return ErasurePlan{}, err
		}
	}
	bodies := slices.AppendSeq([]view.Event{}, maps.Values(s.chosen))
	slices.SortFunc(bodies, func(a, b view.Event) int { return cmp.Compare(*a.Seq, *b.Seq) })
	return ErasurePlan{Bodies: bodies, Remains: s.remains}, nil
}

func (s *search) examine(ctx context.Context, m streams.Message) error {
	e, err := streams.DecodeEvent(m)
	if err != nil {
		return err
	}
	searched := e.Body
	if e.Archived != nil {
		searched = textOf(e.Archived)
	} else if !isOwn(e) {
		s.withBody = s.withBody.Add(e.Seq)
	}
	if !s.matches(searched) {
		return nil
	}
	folded, err := s.view.Event(ctx, e.Seq)
	if err != nil {
		return fmt.Errorf("event %d: %w", e.Seq, err)
	}
	stays := e.Archived
	if s.withBody.Has(e.Seq) {
		move, _, err := s.moveOf(ctx, s.view, m)
		if err != nil {
			return err
		}
		stays = move.Stays
	}
	if s.Order != "" && !isOfOrder(stays, s.Order) {
		return nil
	}
	if folded.Kind != nil && folded.ObjectID != nil && *folded.ObjectID != "" {
		s.objects[domain.Key{Source: folded.Source, Kind: *folded.Kind, ID: *folded.ObjectID}] = true
	}
	if s.Containing != "" && len(s.remains) < limits.ErasureRemains {
		if stays == nil || s.matches(textOf(stays)) || s.matches([]byte(folded.ID+"\n"+folded.Reason)) {
			s.remains = append(s.remains, folded)
		}
	}
	return s.choose(folded)
}

// isOfOrder judges an event that has the reference somewhere. One such as 1042 may be anything in another order's event,
// so the reading decides where there is one.
func isOfOrder(a *input.Archived, ref string) bool {
	if a == nil {
		return false
	}
	if a.Unreadable != "" || a.Reading.Ignored != "" {
		return true
	}
	return slices.ContainsFunc(a.Reading.Snapshots, func(s input.Snapshot) bool { return s.OrderRef == ref || s.FallbackRef == ref })
}

// fieldName matches a key in the JSON of a reading.
var fieldName = regexp.MustCompile(`"[a-z_]+":`)

// textOf gives the values in a reading, without the names of its fields.
func textOf(a *input.Archived) []byte {
	whole, _ := json.Marshal(a) // whatever is archived can be encoded
	return fieldName.ReplaceAll(whole, nil)
}

// addMembers adds the objects that the view files under the order or the customer, and the invoices that they pay.
func (s *search) addMembers(ctx context.Context) error {
	if s.Containing != "" {
		return nil
	}
	filter := view.ObjectFilter{OrderRef: s.Order, CustomerID: s.Customer}
	list := func(w view.Window) (view.Page[domain.Object], error) { return s.view.Objects(ctx, filter, w) }
	return eachItem(list, func(o domain.Object) error {
		s.objects[domain.Key{Source: o.Source, Kind: o.Kind, ID: o.ID}] = true
		if o.InvoiceID != "" {
			s.objects[domain.Key{Source: o.Source, Kind: domain.Invoice, ID: o.InvoiceID}] = true
		}
		return nil
	})
}

func (s *search) choose(e view.Event) error {
	if s.withBody.Has(*e.Seq) {
		s.chosen[*e.Seq] = e
	}
	if len(s.chosen) > limits.Erasure {
		return fmt.Errorf("%w: more than %d bodies match, which is more than one person has", ErrInvalid, limits.Erasure)
	}
	return nil
}
