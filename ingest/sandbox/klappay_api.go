package sandbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const (
	maxStreams   = 20 // of one key
	pingInterval = 30 * time.Second
)

type klappayList struct {
	Data       []klappayCharge `json:"data"`
	NextCursor *string         `json:"nextCursor"`
	HasMore    bool            `json:"hasMore"`
}

func readKlappay(a *account, r *http.Request) (int, json.RawMessage) {
	id, query := r.PathValue("id"), r.URL.Query()
	switch p := a.payments[id]; {
	case r.PathValue("resource") != "charges", id != "" && p == nil:
		return notFound()
	case p != nil:
		return http.StatusOK, encode(p.asKlappay())
	}
	var since time.Time
	if query.Has("since") {
		if err := since.UnmarshalText([]byte(query.Get("since"))); err != nil {
			return badRequest(fmt.Errorf("since %.40q is not an RFC 3339 time", query.Get("since")))
		}
	}
	status := query.Get("status")
	items, more, err := a.catalog("charges").page(query.Get("limit"), query.Get("cursor"), func(i *item) bool {
		return !i.created.Before(since) && (status == "" || status == i.owner.klappayStatus())
	})
	if err != nil {
		return badRequest(err)
	}
	list := klappayList{Data: []klappayCharge{}, HasMore: more}
	for _, i := range items {
		list.Data = append(list.Data, i.owner.asKlappay())
	}
	if more {
		list.NextCursor = &items[len(items)-1].id
	}
	return http.StatusOK, encode(list)
}

// streamCharge sends the charge as it stands, and again after each change, until it is done.
func (s *Sandbox) streamCharge(w http.ResponseWriter, r *http.Request) {
	var streamed *payment
	status, refusal := s.answer(w, r, func(a *account, r *http.Request) (int, json.RawMessage) {
		switch p := a.payments[r.PathValue("id")]; {
		case a.Provider != "klappay" || p == nil:
			return notFound()
		case a.streams >= maxStreams:
			return failure(http.StatusServiceUnavailable, "too_many_streams", fmt.Sprintf("a key may hold %d streams", maxStreams))
		default:
			a.streams++
			streamed = p
			return http.StatusOK, nil
		}
	})
	if streamed == nil {
		writeJSON(w, status, refusal)
		return
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		streamed.account.streams--
	}()
	w.Header().Set("Content-Type", "text/event-stream")
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	snapshot, changed := s.watch(streamed)
	for text := snapshot; ; {
		if _, err := w.Write(text); err != nil || http.NewResponseController(w).Flush() != nil || changed == nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-ping.C:
			text = []byte(": ping\n\n")
		case <-changed:
			text, changed = s.watch(streamed)
		}
	}
}

// watch gives the charge as a stream's event, and a channel that its next step closes: nil if there can be none.
func (s *Sandbox) watch(p *payment) ([]byte, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.changed == nil && !p.klappayDone() {
		p.changed = make(chan struct{})
	}
	return fmt.Appendf(nil, "event: charge\ndata: %s\n\n", encode(p.asKlappay())), p.changed
}
