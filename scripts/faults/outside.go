package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// outside is what the nodes call: the provider's API, and a shop that ships on order.fulfill.
type outside struct {
	server *httptest.Server
	// truth holds each charge's last event, by its id.
	truth   sync.Map
	lookups atomic.Int64

	mu sync.Mutex
	// attempts are by fact id, shipments the distinct fact ids that were accepted for each order.
	attempts  map[string]int
	shipments map[string][]string
	repeats   int
}

func newOutside() *outside {
	o := &outside{attempts: map[string]int{}, shipments: map[string][]string{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/charges/{id}", o.lookUp)
	routes.HandleFunc("POST /shop", o.ship)
	o.server = httptest.NewServer(routes)
	return o
}

// settings has charges polled, failed facts retried and bodies expired, all within seconds.
func (o *outside) settings(secret string) string {
	return fmt.Sprintf(`
sources:
  krokopay:
    provider: krokopay
    secrets: [%[1]s]
    api: {key: the-fault-run, url: %[2]q, per_minute: 6000}
    reconcile: {after: 3s, every: 1s}
retention: {bodies: 20s}
destinations:
  shop: {url: "%[2]s/shop", secret: whsec_%[3]s, types: order.fulfill, retry: [%[4]s]}
`, secret, o.server.URL, base64.StdEncoding.EncodeToString(make([]byte, 32)), strings.Repeat("1s, ", 19)+"1s")
}

func (o *outside) lookUp(w http.ResponseWriter, r *http.Request) {
	o.lookups.Add(1)
	last, known := o.truth.Load(r.PathValue("id"))
	var webhook struct {
		Data struct{ Object json.RawMessage }
	}
	if !known || json.Unmarshal(last.(event).body(), &webhook) != nil {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write(webhook.Data.Object) // the node asks again
}

// ship refuses the first two attempts at one fact in ten.
func (o *outside) ship(w http.ResponseWriter, r *http.Request) {
	var f fact
	if err := json.NewDecoder(r.Body).Decode(&f); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.attempts[f.ID]++
	switch {
	case o.attempts[f.ID] <= 2 && crc32.ChecksumIEEE([]byte(f.ID))%10 == 0:
		w.WriteHeader(http.StatusInternalServerError)
	case slices.Contains(o.shipments[f.Object], f.ID):
		o.repeats++
	default:
		o.shipments[f.Object] = append(o.shipments[f.Object], f.ID)
	}
}

// shipped counts, by order, the shipments of a shop that deduplicates on the fact's id.
func (o *outside) shipped() (byOrder map[string]int64, repeats int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	byOrder = map[string]int64{}
	for order, facts := range o.shipments {
		byOrder[order] = int64(len(facts))
	}
	return byOrder, o.repeats
}
