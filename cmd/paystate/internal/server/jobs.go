package server

import (
	"github.com/paystate/paystate/cmd/paystate/internal/jobs"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
)

func newSchedule(n *node.Node) *jobs.Schedule { return &jobs.Schedule{Jobs: n.Backups.Jobs} }
