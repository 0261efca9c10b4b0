package reconcile

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// The reasons, beside ErrTooMany, for which Confirm does not ask the provider.
var (
	ErrNoKey = errors.New("the source has no api.key with which to look a payment up")
	ErrBadID = errors.New("the id does not have the form of one of the provider's")
)

// plainID is the form of an id at a provider that describes none. A short number is more likely an amount or a card's last digits.
var (
	plainID     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}$`)
	shortNumber = regexp.MustCompile(`^[0-9.]{1,6}$`)
)

// CouldBeID reports whether text has the form of one of a source's ids. It is false for a source with no api.key.
func (r *Reconciler) CouldBeID(source, text string) (ok bool) {
	if s := r.sources[source]; s != nil {
		_, ok = s.identify(text)
	}
	return ok
}

func (s *source) identify(text string) (input.Ref, bool) {
	if s.API.Identify != nil {
		return s.API.Identify(text)
	}
	return input.Ref{Type: string(domain.Charge), ID: text}, plainID.MatchString(text) && !shortNumber.MatchString(text)
}

// Confirm asks the provider about an id from a payer's browser, unless its outcome is known, and stores the answer if
// it is news. It gives the charge or subscription that the id leads to, or a zero key if the provider knows none.
// The view may not hold the answer yet.
func (r *Reconciler) Confirm(ctx context.Context, source, id string) (domain.Key, error) {
	s := r.sources[source]
	if s == nil {
		return domain.Key{}, ErrNoKey
	}
	ref, ok := s.identify(id)
	if !ok {
		return domain.Key{}, ErrBadID
	}
	if key, known := s.pings.confirmed.Get(id); known {
		return key, nil
	}
	// A payment with no order reference may yet get one, as from a Checkout session whose webhook is still to come.
	if charge, err := s.view.Charge(ctx, s.Name, ref.ID); err == nil && charge.HoldsPayment() && charge.OrderRef != nil {
		return charge.Key(), nil
	}
	key, err := s.confirm(ctx, id, ref)
	if errors.Is(err, errors.ErrUnsupported) {
		return key, ErrNoKey
	}
	if err == nil || isFinal(err) {
		return key, nil
	}
	return domain.Key{}, s.failure(ref, err)
}

func (s *source) confirm(ctx context.Context, id string, ref input.Ref) (domain.Key, error) {
	tokens, err := s.admitPing(ctx, ref.ID)
	if err != nil {
		return domain.Key{}, err
	}
	e, err := (&requester{source: s, priority: urgent}).lookUp(ctx, ref)
	if err != nil {
		return domain.Key{}, err
	}
	stored, err := s.storeUnasked(ctx, planned(e), tokens)
	if err != nil {
		return domain.Key{}, err
	}
	reading, err := s.Read(e)
	if err != nil || reading.Ignored != "" || reading.Kind == "" {
		return domain.Key{}, err
	}
	key := domain.Key{Source: s.Name, Kind: reading.Kind, ID: reading.ObjectID}
	s.pings.listed.Add(ref.ID, struct{}{})
	if slices.ContainsFunc(reading.Snapshots, isBought) {
		s.pings.confirmed.Add(id, key)
		if !stored { // a real purchase costs no token, and is asked about only once
			tokens.AllowN(time.Now(), -1)
		}
	}
	return key, nil
}

func isBought(s input.Snapshot) bool {
	return s.Status == domain.Paid || s.Status == domain.Active || s.Status == domain.Trialing
}

// failure is an error that is fit for a log, with advice and with no secret id.
func (s *source) failure(ref input.Ref, err error) error {
	if errors.Is(err, ErrTooMany) {
		return err
	}
	return errors.New(s.reason(ref, err))
}
