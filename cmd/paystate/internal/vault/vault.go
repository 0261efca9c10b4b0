// Package vault has moved to store/backup/vault.
package vault

import (
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/store/backup/vault"
	"github.com/paystate/paystate/store/streams"
)

// Open is in store/backup/vault.
func Open(c *config.Backup, namespace string) (*vault.Vault, error) {
	return vault.Open(c.Location(), streams.Namespace(namespace))
}
