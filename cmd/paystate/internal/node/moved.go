package node

import (
	"context"

	"github.com/paystate/paystate/projection/view"
)

// View has moved to Query.
func (n *Node) View(ctx context.Context) (*view.View, error) { return n.Query.View(ctx) }

// Books has moved to Query.
func (n *Node) Books(ctx context.Context, r view.Range) (*view.View, error) {
	return n.Query.Books(ctx, r)
}
