package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

const (
	promisedMove = 3 * time.Second
	maxShown     = 10
)

type report struct {
	options
	began                   time.Time
	inflicted               map[string]int
	charges, events, orders int
	// shipped orders were accepted by the shop, which had resent facts more than once.
	shipped, resent int
	lookups         int64
	skipped         []string
	skipReason      error
	traffic         traffic
	findings        findings
	// moves are from the death of the projecting node to another's first commit.
	moves []time.Duration
}

func (r *report) elapsed() float64 { return time.Since(r.began).Seconds() }

func (r *report) print(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	total := 0
	for _, n := range r.inflicted {
		total += n
	}
	fmt.Fprintf(w, "\nSeed\t%d\nSeconds\t%.0f\nFaults\t%d\n", r.seed, r.elapsed(), total)
	for _, name := range slices.Sorted(maps.Keys(r.inflicted)) {
		fmt.Fprintf(w, "  %s\t%d\n", name, r.inflicted[name])
	}
	if len(r.skipped) > 0 {
		fmt.Fprintf(w, "SKIPPED\t%s: %s\n", strings.Join(r.skipped, ", "), strings.TrimSpace(r.skipReason.Error()))
	}
	fmt.Fprintf(w, "Charges\t%d\nOrders\t%d\nOrders shipped\t%d\n", r.charges, r.orders, r.shipped)
	if r.only != loseDisk {
		r.printTraffic(w)
	}
	for _, sort := range []struct {
		name  string
		found finding
	}{{"Lost", r.findings.lost}, {"Doubled", r.findings.doubled}, {"Otherwise wrong", r.findings.wrong}} {
		fmt.Fprintf(w, "%s\t%d\n", sort.name, len(sort.found))
		for _, what := range slices.Sorted(maps.Keys(sort.found))[:min(maxShown, len(sort.found))] {
			fmt.Fprintf(w, "  %s\t%s\n", what, sort.found[what])
		}
	}
	w.Flush()
}

func (r *report) printTraffic(w io.Writer) {
	fmt.Fprintf(w, "Orders held\t%d\nFacts that the shop got again\t%d\n", r.findings.held, r.resent)
	fmt.Fprintf(w, "Lookups\t%d\nFacts in a commit that was set aside\t%d\n", r.lookups, r.findings.setAside)
	fmt.Fprintf(w, "Events\t%d\nDeliveries answered 200\t%d\n", r.events, r.traffic.answered.Load())
	fmt.Fprintf(w, "Attempts answered 503\t%d\nAttempts not answered\t%d\n", r.traffic.refused.Load(), r.traffic.unanswered.Load())
	if moves := slices.Sorted(slices.Values(r.moves)); len(moves) > 0 {
		inTime, _ := slices.BinarySearch(moves, promisedMove)
		fmt.Fprintf(w, "Projection moved\t%d times: median %.2f s, longest %.2f s, %d beyond %s\n",
			len(moves), moves[len(moves)/2].Seconds(), moves[len(moves)-1].Seconds(), len(moves)-inTime, promisedMove)
	}
}
