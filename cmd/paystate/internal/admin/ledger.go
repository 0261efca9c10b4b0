package admin

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/export"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type ledgerQuery struct {
	Paging
	Source   string           `query:"source"`
	ObjectID string           `query:"object_id" doc:"An id or alias."`
	Type     domain.EntryType `query:"type"`
}

type balancesQuery struct {
	Paging
	Source string    `query:"source"`
	AsOf   time.Time `query:"as_of" doc:"Count the entries booked up to and including this time."`
}

// RangeQuery picks ledger entries. It is exported because huma reads only exported embedded fields.
type RangeQuery struct {
	Source string        `query:"source"`
	From   time.Time     `query:"from" doc:"Inclusive."`
	To     time.Time     `query:"to" doc:"Exclusive."`
	By     string        `query:"by" enum:"booking,provider" default:"booking" doc:"Whose time from and to are."`
	Format export.Format `query:"format" enum:"csv,jsonl" default:"csv"`
}

type dailyQuery struct {
	RangeQuery
	Zone string `query:"zone" default:"UTC" doc:"The IANA time zone in which days begin."`
}

func (a *api) ledgerRoutes() {
	var entryTypes []domain.EntryType
	for _, t := range domain.FactTypes() {
		if name, isEntry := strings.CutPrefix(string(t), "ledger."); isEntry {
			entryTypes = append(entryTypes, domain.EntryType(name))
		}
	}
	list(a, get("list-ledger", "/v1/ledger", "Ledger entries"), func(ctx context.Context, v *view.View, in *ledgerQuery, w view.Window) (view.Page[domain.Entry], error) {
		filter := view.FactFilter{Source: in.Source, ObjectID: in.ObjectID}
		if err := checkChoice("type", in.Type, entryTypes); err != nil {
			return view.Page[domain.Entry]{}, err
		} else if in.Type != "" {
			filter.Type = in.Type.Fact()
		}
		return v.Ledger(ctx, filter, w)
	})
	list(a, get("list-balances", "/v1/balances", "Each account's debits less its credits"), func(ctx context.Context, v *view.View, in *balancesQuery, w view.Window) (view.Page[view.Balance], error) {
		if in.AsOf.IsZero() {
			balances, err := v.Balances(ctx, in.Source)
			return pageOf(balances, w), err
		}
		balances, err := v.BalancesAt(ctx, in.Source, in.AsOf)
		return pageOf(balances, w), err
	})

	types := []string{export.CSV.MediaType(), export.JSONLines.MediaType()}
	stream(a, get("export-ledger", "/v1/ledger/export", "Every entry of a range, with its order reference"), types, func(ctx context.Context, in *RangeQuery, out *streamWriter) error {
		return a.export(ctx, *in, out, export.Entries)
	})
	stream(a, get("export-daily-totals", "/v1/ledger/daily", "A range's totals by day, source and currency"), types, func(ctx context.Context, in *dailyQuery, out *streamWriter) error {
		zone, err := export.Zone(in.Zone)
		if err != nil {
			return node.Refuse(node.Invalid, "%s", err)
		}
		return a.export(ctx, in.RangeQuery, out, export.Daily(zone))
	})
}

func (a *api) export(ctx context.Context, q RangeQuery, out *streamWriter, write func(context.Context, io.Writer, *view.View, view.Range, export.Format) error) error {
	r := view.Range{Source: q.Source, From: q.From, To: q.To, ProviderTime: q.By == "provider"}
	v, err := a.node.Books(ctx, r)
	if err != nil {
		return err
	}
	out.Header().Set("Content-Type", q.Format.MediaType()+"; charset=utf-8")
	return write(ctx, out, v, r, q.Format)
}
