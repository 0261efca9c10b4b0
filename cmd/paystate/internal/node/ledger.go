package node

import (
	"context"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

func wireFinance(n *Node) {
	n.Finance = finance.New(n.Commands, n.Reconciler)
	n.Monitor.Add(n.Finance.Report)
	n.addLoop(n.Finance.Watch)
}

// These have moved to finance.Service, and stay until the console has followed.

func RefuseUnsuitable(err error) error { return err }
func (n *Node) LedgerFor(ctx context.Context, report string, c finance.Choice) (finance.Books, error) {
	return n.Finance.BooksFor(ctx, report, c)
}
func (n *Node) TieOut(ctx context.Context, b finance.Books) (finance.TieOut, error) {
	return n.Finance.TieOut(ctx, b)
}
func (n *Node) Enter(ctx context.Context, by, source, key string, e input.ManualEntry) (finance.EntryReceipt, error) {
	return n.Finance.Enter(ctx, by, source, key, e)
}
func (n *Node) PayoutContents(ctx context.Context, _ *view.View, payout domain.Object) (finance.Contents, error) {
	books, _, err := n.Finance.Payout(ctx, payout.Source, payout.ID)
	if err != nil {
		return finance.Contents{}, err
	}
	return books.Contents(ctx, payout)
}
