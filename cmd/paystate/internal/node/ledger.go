package node

import (
	"context"
	"errors"

	"github.com/paystate/paystate/cmd/paystate/internal/export"
)

// Ledger gives the books that a choice picks, once they hold all that is stored.
func (n *Node) Ledger(ctx context.Context, c export.Choice) (export.Books, error) {
	scope, err := c.Scope(n.Config())
	if err != nil {
		return export.Books{}, Refuse(Invalid, "%s", err)
	}
	v, err := n.Books(ctx, scope.Range)
	return export.Books{Scope: scope, View: v}, err
}

// RefuseUnsuitable makes a refusal of a report that cannot be made as it was asked for, and passes any other error on.
func RefuseUnsuitable(err error) error {
	if _, is := errors.AsType[export.Unsuitable](err); is {
		return Refuse(Invalid, "%s", err)
	}
	return err
}
