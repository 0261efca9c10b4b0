package node

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/paystate/paystate/projection/view"
)

// upgradeWait is how long a question about orders waits for history's to be worked out.
const upgradeWait = 5 * time.Second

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
