package node

import (
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
)

func wireFinance(n *Node) {
	n.Finance = finance.New(n.Commands, n.Reconciler)
	n.Monitor.Add(n.Finance.Report)
	n.addLoop(n.Finance.Watch)
}
