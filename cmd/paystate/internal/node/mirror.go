package node

import (
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/projection/mirror"
)

// wireMirror keeps the configured mirror, if there is one.
func wireMirror(n *Node) {
	c := n.Config().Mirror
	if c == nil {
		return
	}
	m := mirror.New(mirror.Options{
		Journal: n.Store, Projector: n.Projector, Postgres: string(c.Postgres), Schema: string(c.Schema), Node: n.Name, Log: n.Log,
	})
	n.Monitor.Add(status.Mirror(m))
	n.addLoop(m.Run)
}
