package main

import (
	"encoding/json"
	"hash/crc32"
	"net/http"
	"strings"
	"sync"
)

// shop does what docs/take-a-payment.md says: one upsert by version, and it ships what is released and still paid.
type shop struct {
	mu sync.Mutex
	// rows are its orders and its subscriptions, by id.
	rows     map[string]row
	attempts map[string]int
}

type row struct {
	ID       string `json:"id"`
	Version  int32  `json:"version"`
	Status   string `json:"status"`
	Released bool   `json:"released"`

	shipped bool
}

func newShop() *shop { return &shop{rows: map[string]row{}, attempts: map[string]int{}} }

// ServeHTTP refuses the first attempt at one fact in ten, so that facts overtake each other.
func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var f struct {
		ID, Type string
		Data     row
	}
	if err := json.NewDecoder(r.Body).Decode(&f); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.attempts[f.ID]++; s.attempts[f.ID] == 1 && crc32.ChecksumIEEE([]byte(f.ID))%10 == 0 {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	if old := s.rows[f.Data.ID]; f.Data.Version > old.Version {
		f.Data.shipped = old.shipped || strings.HasPrefix(f.Type, "order.") && f.Data.Released && f.Data.Status == "paid"
		s.rows[f.Data.ID] = f.Data
	}
}

// The provider's truth, as the sandbox gives it.
type (
	trueCharge struct {
		Order    string `json:"order_ref"`
		Received cents  `json:"amount_received"`
		Refunded cents  `json:"amount_refunded"`
		Disputed cents  `json:"amount_disputed"`
	}
	trueSubscription struct{ ID, Status string }
)

// compare holds the shop's tables against the provider's. A price of 0 stands for an order that has none.
func (s *shop) compare(prices map[string]cents, charges []trueCharge, subscriptions []trueSubscription) (f findings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	received, kept, known := map[string]cents{}, map[string]cents{}, map[string]bool{}
	for _, c := range charges {
		received[c.Order] += c.Received
		kept[c.Order] += c.Received - c.Refunded - c.Disputed
	}
	for order, price := range prices {
		got, wasPaid := s.rows[order], received[order] >= max(price, 1)
		isPaid := wasPaid && kept[order] > 0
		known[order] = true
		switch {
		case isPaid && (!got.shipped || got.Status != "paid"):
			f.lost.add(order, "it is paid, and the shop has %+v", got)
		case !wasPaid && got.shipped:
			f.doubled.add(order, "it shipped for %d cents of %d", received[order], price)
		case !isPaid && got.Status == "paid" && got.Released:
			f.wrong.add(order, "it is not paid, and the shop has %+v", got)
		}
	}
	for _, want := range subscriptions {
		if known[want.ID] = true; s.rows[want.ID].Status != want.Status {
			f.wrong.add(want.ID, "it is %s, and the shop has %+v", want.Status, s.rows[want.ID])
		}
	}
	for id, got := range s.rows {
		if !known[id] {
			f.doubled.add(id, "nobody ordered it, and the shop has %+v", got)
		}
	}
	return f
}

func (s *shop) shippedOrders() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.rows {
		if r.shipped {
			n++
		}
	}
	return n
}
