package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// entryFlags are what the two commands that book by hand share.
type entryFlags struct {
	api.NewEntry
	amount, at, zone, key string
	asJSON                *bool
}

func addEntryFlags(g *globals, c *cobra.Command, note string) *entryFlags {
	f := &entryFlags{asJSON: jsonFlag(c)}
	g.sourceFlag(c, &f.Source, "the source's `NAME`")
	c.Flags().StringVar(&f.amount, "amount", "", "the `AMOUNT` in major units, such as 49.90")
	c.Flags().StringVar(&f.Currency, "currency", "", "its currency's `CODE`")
	c.Flags().StringVar(&f.Note, "note", note, "why; this `TEXT` is kept with your name")
	c.Flags().StringVar(&f.at, "at", "", "its provider time: a `TIME`, or the start of a date")
	c.Flags().StringVar(&f.zone, "zone", "UTC", "the time `ZONE` in which that date begins")
	c.Flags().StringVar(&f.key, "key", "", "a `KEY` that only this entry has, if it is to be booked beside an identical one")
	require(c, "source", "amount", "currency")
	return f
}

func require(c *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(c.MarkFlagRequired(name))
	}
}

func enterCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "enter",
		Short: "Book a correction",
		Long: fmt.Sprintf("Book a correction between two of the accounts %s. It cannot be deleted, only undone by another. "+
			"Running the same command again books nothing more.", domain.Accounts()),
		Example: `  paystate ledger enter --source stripe --debit sales --credit provider --amount 10 --currency USD \
    --object pi_123 --note "A staging payment reached the live endpoint"`,
		Args: takes(),
	}
	f := addEntryFlags(g, c, "")
	debit := c.Flags().String("debit", "", "the `ACCOUNT` to debit")
	credit := c.Flags().String("credit", "", "the `ACCOUNT` to credit")
	c.Flags().StringVar(&f.ObjectID, "object", "", "the `ID` of what it corrects, which explains that object in the tie-out")
	require(c, "debit", "credit", "note")
	c.RunE = g.run(func(c *cobra.Command, admin *client.Client, _ []string) error {
		f.Debit, f.Credit = domain.Account(strings.ToLower(*debit)), domain.Account(strings.ToLower(*credit))
		return f.send(c, admin)
	})
	return c
}

func openCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "open",
		Short: "Book what the provider held before its first known transaction",
		Long: "Book what the provider held before its first known transaction, against the account other. " +
			"A negative amount is what we owed. Running the same command again books nothing more.",
		Example: "  paystate ledger open --source stripe --amount 1250.40 --currency USD --at 2026-10-31",
		Args:    takes(),
	}
	f := addEntryFlags(g, c, "Opening balance")
	require(c, "at")
	c.RunE = g.run(func(c *cobra.Command, admin *client.Client, _ []string) error {
		f.Opening, f.Debit, f.Credit = true, domain.AccountProvider, domain.AccountOther
		if owed, negative := strings.CutPrefix(strings.TrimSpace(f.amount), "-"); negative {
			f.amount, f.Debit, f.Credit = owed, f.Credit, f.Debit
		}
		return f.send(c, admin)
	})
	return c
}

// send makes the key from the entry itself, so that a command that is run again after a lost answer is harmless.
func (f *entryFlags) send(c *cobra.Command, admin *client.Client) error {
	var amountErr, timeErr error
	f.Amount, amountErr = domain.ParseAmount(strings.TrimSpace(f.amount))
	f.OccurredAt, timeErr = instantIn(f.at, f.zone)
	f.Currency, f.OccurredAt = strings.ToUpper(f.Currency), f.OccurredAt.UTC()
	body, err := json.Marshal(f.NewEntry)
	if err := errors.Join(amountErr, timeErr, err); err != nil {
		return err
	}
	sum := sha256.Sum256(body)
	keyed := *admin
	keyed.Header = http.Header{"Idempotency-Key": {cmp.Or(f.key, fmt.Sprintf("%x", sum[:12]))}}
	receipt, err := client.Call[finance.EntryReceipt](c.Context(), &keyed, http.MethodPost, "/v1/ledger/entries", nil, body)
	switch out := c.OutOrStdout(); {
	case err != nil:
		return err
	case *f.asJSON:
		return terminal.JSON(out, receipt)
	case receipt.Outcome == nil:
		terminal.Line(out, "Stored as %s, and not booked yet.", receipt.ID)
	case *receipt.Outcome == input.Applied:
		terminal.Line(out, "Booked %s %s from %s to %s, as %s.", f.Amount, f.Currency, f.Credit, f.Debit, receipt.ID)
	default:
		terminal.Line(out, "Nothing more was booked: this is %s. To book another like it, give it a --key.", receipt.ID)
	}
	return nil
}
