package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	// Every charge is for this much, so the right balances are known.
	chargeAmount, chargeTenths = "49.9", 499
	// displacement is how many places a delivery may come late.
	displacement = 2000
)

// workload is Klappay's created, confirmed and settled for each charge, shuffled and partly repeated.
type workload struct {
	seed    uint64
	charges int
	// repeatPercent of all deliveries are copies of another.
	repeatPercent int
	// bodyBytes, if above the natural size, is reached with random metadata.
	bodyBytes int
	// toTieOut dates the charges a month later and gives each a fee of 0, which Klappay's adapter reads as a transaction.
	toTieOut bool
}

type delivery struct {
	provider          string // and the source's name
	eventID, chargeID string
	body              []byte
	place             int
}

var lifeOfACharge = []struct{ event, status, settlement, received, receivedExact string }{
	{"created", "pending", "null", "null", "null"},
	{"confirmed", "confirmed", `"pending"`, chargeAmount, `"` + chargeAmount + `"`},
	{"settled", "confirmed", `"completed"`, chargeAmount, `"` + chargeAmount + `"`},
}

var forTieOut = strings.NewReplacer("2026-11-03", "2026-12-03", `"isOverpaid"`, `"feeAmount":0,"isOverpaid"`)

// deliveries have random ids, the worst case for an index.
func (w workload) deliveries() []delivery {
	random := rand.New(rand.NewPCG(w.seed, 0))
	all := make([]delivery, 0, w.charges*len(lifeOfACharge)*100/(100-w.repeatPercent))
	for range w.charges {
		id, address := random.Uint64(), random.Uint64()
		for second, step := range lifeOfACharge {
			d := delivery{provider: "klappay", eventID: fmt.Sprintf("ev_%016x", random.Uint64()), chargeID: fmt.Sprintf("ch_%016x", id)}
			d.body = fmt.Appendf(nil, `{"id":%q,"event":"charge.%s","createdAt":"2026-11-03T14:23:4%d.000Z","data":{"id":%q,`+
				`"amount":%s,"amountExact":"%[5]s","amountReceived":%s,"amountReceivedExact":%s,"isOverpaid":false,"currency":"USD",`+
				`"address":"0x%040x","status":%q,"settlementStatus":%s,"environment":"live","externalRef":"order_%016x",`+
				`"createdAt":"2026-11-03T14:23:40.000Z","expiresAt":"2026-11-03T15:23:40.000Z","metadata":{`,
				d.eventID, step.event, second, d.chargeID, chargeAmount, step.received, step.receivedExact, address, step.status, step.settlement, id)
			for key := 0; len(d.body) < w.bodyBytes; key++ {
				d.body = fmt.Appendf(d.body, `"field_%d":"%016x",`, key, random.Uint64())
			}
			d.body = append(d.body, `"v":1}}}`...)
			if w.toTieOut {
				d.body = []byte(forTieOut.Replace(string(d.body)))
			}
			for again := true; again; again = random.IntN(100) < w.repeatPercent {
				d.place = len(all) + random.IntN(displacement)
				all = append(all, d)
			}
		}
	}
	return inArrivalOrder(all)
}

func inArrivalOrder(all []delivery) []delivery {
	slices.SortStableFunc(all, func(a, b delivery) int { return cmp.Compare(a.place, b.place) })
	return all
}
