package api_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
)

// The full size: go test ./cmd/paystate/internal/api -run '^$' -bench Customer -benchtime 20s -timeout 1h -customers 1000000 -orders 100000.
var (
	benchCustomers = flag.Int("customers", 2000, "subscribers in BenchmarkCustomer")
	benchOrders    = flag.Int("orders", 2000, "orders of its one large customer")
)

const (
	benchReaders, benchSenders = 8, 64
	benchDeliveries            = 1000 // a second
)

// BenchmarkCustomer reads customers over HTTP from a whole node. The clients share the node's cores.
func BenchmarkCustomer(b *testing.B) {
	n := nodetest.Start(b, shopWithPlans+tokens)
	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: benchSenders}}
	send := func(request *http.Request, want string) error {
		response, err := web.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK || !bytes.Contains(text, []byte(want)) {
			return fmt.Errorf("%s gave %s: %s", request.URL.Path, response.Status, text)
		}
		return err
	}
	deliver := func(body string) error {
		signed, err := n.Node.Config().Sources["stripe"].Sign([]byte(body), "")
		if err != nil {
			return err
		}
		request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, n.WebhookURL()+"/webhooks/stripe", bytes.NewReader(signed.Body))
		request.Header = signed.Header
		return send(request, "")
	}
	var orders atomic.Int64
	order := func() error {
		id := fmt.Sprint(orders.Add(1))
		return deliver(strings.Replace(payment("pi_"+id, id, 100), `"order_id"`, `"user_id":"user_0","order_id"`, 1))
	}
	var senders errgroup.Group
	senders.SetLimit(benchSenders)
	for i := range *benchCustomers {
		senders.Go(func() error {
			return deliver(subscription(fmt.Sprint("sub_", i), fmt.Sprint("cus_", i), fmt.Sprintf(`"user_id":"user_%d"`, i)))
		})
	}
	for range *benchOrders {
		senders.Go(order)
	}
	if err := senders.Wait(); err != nil {
		b.Fatal(err)
	}

	for _, c := range []struct {
		name             string
		users, perSecond int
	}{{"any", *benchCustomers, 0}, {"large", 1, 0}, {"any beside deliveries", *benchCustomers, benchDeliveries}, {"large beside deliveries", 1, benchDeliveries}} {
		b.Run(c.name, func(b *testing.B) {
			n.Deliver(b, "stripe")
			ctx, stop := context.WithCancel(b.Context())
			var load errgroup.Group
			pace, ordersBefore := rate.NewLimiter(rate.Limit(c.perSecond), 10), orders.Load()
			for range min(c.perSecond, benchSenders) {
				load.Go(func() (err error) {
					for err == nil && pace.Wait(ctx) == nil {
						err = order()
					}
					return err
				})
			}
			timeReads(b, func() error {
				request, _ := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint(n.AdminURL(), "/v1/customers/user_", rand.IntN(c.users)), nil)
				request.Header.Set("Authorization", "Bearer r")
				return send(request, `"plans":["pro"]`)
			})
			b.ReportMetric(float64(orders.Load()-ordersBefore)/b.Elapsed().Seconds(), "deliveries/s")
			stop()
			if err := load.Wait(); err != nil {
				b.Fatal(err)
			}
		})
	}
}

func timeReads(b *testing.B, read func() error) {
	waits := make([]time.Duration, b.N)
	var readers errgroup.Group
	b.ResetTimer()
	for first := range benchReaders {
		readers.Go(func() (err error) {
			for i := first; i < b.N && err == nil; i += benchReaders {
				began := time.Now()
				err = read()
				waits[i] = time.Since(began)
			}
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		b.Fatal(err)
	}
	b.StopTimer()
	slices.Sort(waits)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "reads/s")
	b.ReportMetric(waits[b.N*99/100].Seconds()*1000, "p99-ms")
}
