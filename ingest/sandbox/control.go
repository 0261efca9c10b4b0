package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"
)

const (
	maxControlBody = 16 << 10
	// maxControlWait bounds a request that waits for the receiver.
	maxControlWait = 5 * time.Minute
)

func (s *Sandbox) newRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/{resource}", s.serveRead)
	mux.HandleFunc("GET /v1/{resource}/{id}", s.serveRead)
	mux.HandleFunc("GET /v1/checkout/{resource}/{id}", s.serveRead)
	mux.HandleFunc("GET /v1/radar/{resource}/{id}", s.serveRead)
	mux.HandleFunc("GET /v1/charges/{id}/events", s.streamCharge)

	mux.HandleFunc("POST /v1/checkout/sessions", s.createSession)
	mux.HandleFunc("GET /pay/{id}", s.showCheckout)
	mux.HandleFunc("POST /pay/{id}", s.payCheckout)

	mux.Handle("POST /control/{source}/charges", control(func(r *http.Request, order Order) (Charge, error) {
		return s.Create(r.PathValue("source"), order)
	}))
	mux.Handle("POST /control/{source}/charges/{id}/{action}", control(func(r *http.Request, step Step) (Charge, error) {
		step.Action = Action(r.PathValue("action"))
		return s.Apply(r.PathValue("source"), r.PathValue("id"), step)
	}))
	mux.Handle("GET /control/{source}/charges", control(func(r *http.Request, _ struct{}) ([]Charge, error) {
		return s.Charges(r.PathValue("source"))
	}))
	mux.Handle("GET /control/{source}/charges/{id}", control(s.showCharge))
	mux.Handle("POST /control/{source}/subscriptions", control(func(r *http.Request, plan Plan) (Subscription, error) {
		return s.Subscribe(r.PathValue("source"), plan)
	}))
	mux.Handle("POST /control/{source}/subscriptions/{id}/{action}", control(func(r *http.Request, _ struct{}) (Subscription, error) {
		return s.ChangeSubscription(r.PathValue("source"), r.PathValue("id"), Action(r.PathValue("action")))
	}))
	mux.Handle("GET /control/{source}/subscriptions", control(func(r *http.Request, _ struct{}) ([]Subscription, error) {
		return s.Subscriptions(r.PathValue("source"))
	}))
	mux.Handle("POST /control/{source}/payouts", control(func(r *http.Request, w withdrawal) (Payout, error) {
		return s.startPayout(r.PathValue("source"), w)
	}))
	mux.Handle("POST /control/{source}/payouts/{id}/{action}", control(func(r *http.Request, _ struct{}) (Payout, error) {
		return s.endPayout(r.PathValue("source"), r.PathValue("id"), Action(r.PathValue("action")))
	}))
	mux.Handle("GET /control/{source}/totals", control(func(r *http.Request, _ struct{}) (Totals, error) {
		return s.Totals(r.PathValue("source"))
	}))
	mux.Handle("POST /control/{source}/simulate", control(s.simulateOnRequest))
	mux.Handle("PUT /control/faults", control(s.setFaultsOnRequest))
	mux.Handle("GET /control/deliveries", control(func(*http.Request, struct{}) (Deliveries, error) { return s.courier.tally(), nil }))
	mux.Handle("POST /control/drain", control(func(r *http.Request, _ struct{}) (Deliveries, error) { return s.Drain(r.Context()) }))
	// The control API has no key, so a web page must not be able to make a browser call it.
	return http.NewCrossOriginProtection().Handler(mux)
}

// control serves a call whose body, which may be empty, is a JSON In.
func control[In, Out any](call func(*http.Request, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), maxControlWait)
		defer cancel()
		var in In
		var out Out
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxControlBody))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&in)
		if shape, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf(`%s cannot be a JSON %.40s; amounts and durations are strings, such as "49.90" and "2s"`,
				cmp.Or(shape.Field, "the body"), shape.Value)
		} else if err == nil || errors.Is(err, io.EOF) {
			out, err = call(r.WithContext(ctx), in)
		}
		status, body := controlAnswer(out, err)
		writeJSON(w, status, body)
	}
}

func controlAnswer[Out any](out Out, err error) (int, json.RawMessage) {
	switch {
	case err == nil:
		return http.StatusOK, encode(out)
	case errors.Is(err, errUnknown):
		return failure(http.StatusNotFound, "not_found", err.Error())
	case errors.Is(err, errFull), errors.Is(err, context.DeadlineExceeded):
		return failure(http.StatusServiceUnavailable, "full", err.Error())
	}
	return badRequest(err)
}

func (s *Sandbox) showCharge(r *http.Request, _ struct{}) (Charge, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := s.payment(r.PathValue("source"), r.PathValue("id"))
	if err != nil {
		return Charge{}, err
	}
	return p.charge(), nil
}

type simulationRequest struct {
	Count         int    `json:"count"`
	Over          string `json:"over"`
	Thin          bool   `json:"thin"`
	Currencies    string `json:"currencies"`
	Subscriptions int    `json:"subscriptions"`
}

func (s *Sandbox) simulateOnRequest(r *http.Request, in simulationRequest) (Totals, error) {
	over, err := time.ParseDuration(cmp.Or(in.Over, "0"))
	if err != nil {
		return Totals{}, fmt.Errorf("over: %w", err)
	}
	simulation := Simulation{in.Count, over, in.Thin, in.Currencies, in.Subscriptions}
	if err := s.Simulate(r.Context(), r.PathValue("source"), simulation); err != nil {
		return Totals{}, err
	}
	return s.Totals(r.PathValue("source"))
}

// faultsRequest has shares from 0 to 1, as the command line does.
type faultsRequest struct {
	Drop    float64 `json:"drop"`
	Repeat  float64 `json:"repeat"`
	Delay   string  `json:"delay,omitempty"`
	Shuffle bool    `json:"shuffle"`
}

func (s *Sandbox) setFaultsOnRequest(_ *http.Request, in faultsRequest) (faultsRequest, error) {
	delay, err := time.ParseDuration(cmp.Or(in.Delay, "0"))
	if err != nil {
		return in, fmt.Errorf("delay: %w", err)
	}
	if min(in.Drop, in.Repeat) < 0 || max(in.Drop, in.Repeat) > 1 {
		return in, fmt.Errorf("drop (%g) and repeat (%g) are shares from 0 to 1, such as 0.3", in.Drop, in.Repeat)
	}
	faults := Faults{int(math.Round(100 * in.Drop)), int(math.Round(100 * in.Repeat)), delay, in.Shuffle}
	in.Drop, in.Repeat = float64(faults.Drop)/100, float64(faults.Repeat)/100
	return in, s.SetFaults(faults)
}
