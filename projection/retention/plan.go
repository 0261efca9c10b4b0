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
	Customer   string `json:"customer,omitempty" doc:"Your user's id, or a provider's customer id."`
	Confirm    bool   `json:"confirm,omitempty" doc:"Without it, nothing is removed."`
}

// ErasurePlan is what an erasure takes.
type ErasurePlan struct {
	Bodies  []view.Event     `json:"bodies" doc:"The events that lose their bodies."`
	Others  []OtherBodies    `json:"others" doc:"What else belongs to the same people. Erase it by customer."`
	Remains []view.Event     `json:"remains" doc:"Up to 100 events that will still hold the text: in an id, a reference or a note."`
	Damaged []string         `json:"damaged_files" doc:"Files on this node with bytes cut out of a damaged store. They are not searched."`
	Erasure *archive.Erasure `json:"erasure" doc:"Its record, or null without confirm."`
}

// maxOtherBodies is the most that a plan lists of one customer's other bodies.
const maxOtherBodies = 1000

// OtherBodies are the bodies of a customer that a request does not take.
type OtherBodies struct {
	Customer string       `json:"customer"`
	Bodies   []view.Event `json:"bodies" doc:"Up to 1,000."`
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
	*Remover
	ErasureRequest
	view *view.View
	// matches finds what was asked for in a body, and namesObject the provider's id of a customer or a subscription of theirs.
	matches, namesObject func([]byte) bool
	through              uint64

	// withBody are the providers' events that still have one.
	withBody archive.Ranges
	objects  objectSet
	chosen   map[uint64]view.Event
	remains  []view.Event
}

func (k *Remover) plan(ctx context.Context, v *view.View, r ErasureRequest) (ErasurePlan, error) {
	s := &search{
		Remover: k, ErasureRequest: r, view: v, matches: naming(r.Order + r.Customer), through: v.Head().Event.Seq,
		objects: newObjectSet(), chosen: map[uint64]view.Event{}, remains: []view.Event{},
	}
	var err error
	switch {
	case r.Containing != "":
		s.matches = containing(r.Containing)
	case r.Order != "":
		err = s.objects.addOrder(ctx, v, r.Order)
	default:
		err = s.objects.addCustomer(ctx, v, r.Customer)
	}
	if err != nil {
		return ErasurePlan{}, err
	}
	s.namesObject = naming(slices.Collect(maps.Keys(s.objects.ids))...)
	if err := k.archive.Read(ctx, record.Position{}, s.through, func(m streams.Message) error { return s.examine(ctx, m) }); err != nil {
		return ErasurePlan{}, err
	}
	if err := s.eachBody(ctx, s.objects, s.choose); err != nil {
		return ErasurePlan{}, err
	}
	others, err := s.findOthers(ctx)
	return ErasurePlan{Bodies: inOrder(s.chosen), Others: others, Remains: s.remains}, err
}

func inOrder(bySeq map[uint64]view.Event) []view.Event {
	events := slices.AppendSeq([]view.Event{}, maps.Values(bySeq))
	slices.SortFunc(events, func(a, b view.Event) int { return cmp.Compare(*a.Seq, *b.Seq) })
	return events
}

// eachBody visits the objects' events that still have their bodies.
func (s *search) eachBody(ctx context.Context, objects objectSet, each func(view.Event) error) error {
	for key := range objects.keys {
		err := eachEvent(ctx, s.view, view.EventFilter{Source: key.Source, Kind: key.Kind, ObjectID: key.ID}, func(e view.Event) error {
			if !s.withBody.Has(*e.Seq) {
				return nil
			}
			return each(e)
		})
		if err != nil {
			return err
		}
	}
	return nil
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
	named := s.namesObject(searched)
	if !named && !s.matches(searched) {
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
	if !named && s.Containing == "" && !s.readsAsAsked(stays) {
		return nil
	}
	if folded.Kind != nil && folded.ObjectID != nil && *folded.ObjectID != "" {
		s.objects.keys[domain.Key{Source: folded.Source, Kind: *folded.Kind, ID: *folded.ObjectID}] = true
	}
	if s.Containing != "" && len(s.remains) < limits.ErasureRemains {
		if stays == nil || s.matches(textOf(stays)) || s.matches([]byte(folded.ID+"\n"+folded.Reason)) {
			s.remains = append(s.remains, folded)
		}
	}
	return s.choose(folded)
}

// readsAsAsked judges an event that has the order's reference or the user's id somewhere. One such as 1042 may be anything
// in somebody else's event, so the reading decides where there is one.
func (s *search) readsAsAsked(a *input.Archived) bool {
	if a == nil {
		return false
	}
	if a.Unreadable != "" || a.Reading.Ignored != "" {
		return true
	}
	return slices.ContainsFunc(a.Reading.Snapshots, func(read input.Snapshot) bool {
		if s.Order != "" {
			return read.OrderRef == s.Order || read.FallbackRef == s.Order
		}
		return read.CustomerRef == s.Customer || read.CustomerID == s.Customer
	})
}

// fieldName matches a key in the JSON of a reading.
var fieldName = regexp.MustCompile(`"[a-z_]+":`)

// textOf gives the values in a reading, without the names of its fields.
func textOf(a *input.Archived) []byte {
	whole, _ := json.Marshal(a) // whatever is archived can be encoded
	return fieldName.ReplaceAll(whole, nil)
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
