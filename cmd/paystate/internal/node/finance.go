package node

func wireFinance(n *Node) { n.addLoop(n.watchTieOut) }
