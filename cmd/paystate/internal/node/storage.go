package node

import "github.com/paystate/paystate/cmd/paystate/internal/storage"

// storageParts are the parts of a Node that send facts on, erase bodies and keep backups.
type storageParts struct {
	Outbox  *storage.Deliveries
	Erasure *storage.Erasure
}
