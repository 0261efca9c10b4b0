package node

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// upgradeWait is how long a question about orders waits for history's to be worked out.
const upgradeWait = 5 * time.Second

// ExpectOrder records the merchant's price for an order. With no source it is the live order, unless the node has only
// test sources.
func (n *Node) ExpectOrder(ctx context.Context, by, source, ref string, e input.Expectation) (Receipt, error) {
	if source == "" {
		live := len(n.Config().Sources) == 0
		for _, settings := range n.settings() {
			live = live || !settings.Test
		}
		source = domain.OrderKey(ref, !live).Source
	}
	e.Currency = strings.ToUpper(e.Currency)
	return n.command(ctx, source, input.Settings{}, input.Command{Kind: domain.Order, ObjectID: ref, By: by, Expect: &e})
}

// Orders is View for a question about orders, whose answer would be wrong while an upgrade is working them out.
func (n *Node) Orders(ctx context.Context) (*view.View, error) {
	v, err := n.View(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, upgradeWait)
	defer cancel()
	for changed := v.Changed(); v.Head().Upgrading(); changed = v.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, Refuse(Unavailable, "%s", upgradeProgress(v))
		}
	}
	return v, nil
}

func upgradeProgress(v *view.View) string {
	head := v.Head()
	return fmt.Sprintf("history's orders are being worked out: %d of %d objects are done",
		head.Upgraded, cmp.Or(head.ToUpgrade, head.Objects))
}

// reportUpgrade is a part of the status.
func (n *Node) reportUpgrade(_ context.Context, r Report) {
	if n.view.Head().Upgrading() {
		r.Line("Upgrade", "%s; webhooks are stored, and folded after that", upgradeProgress(n.view))
	}
}
