package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/pgtest"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// withoutOrders configures the work that the baseline does.
const withoutOrders = `sources: {klappay: {provider: klappay, secrets: [` + rig.Secret + `], orders: "off"}}`

// withNode runs work on a new node with an embedded server.
func (b *bench) withNode(ctx context.Context, settings string, work func(*rig.Node) error) error {
	dir, err := os.MkdirTemp(b.dir, "node")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	n, err := rig.NewNode(b.binaries, dir, settings)
	if err != nil {
		return err
	}
	defer n.Kill()
	if err := n.Start(ctx); err != nil {
		return err
	}
	return work(n)
}

func (b *bench) withCluster(ctx context.Context, work func([]*rig.Node) error) error {
	dir := filepath.Join(b.dir, "cluster")
	defer os.RemoveAll(dir)
	c, err := rig.NewCluster(b.binaries, dir, 3, 3, rig.Sources)
	if err != nil {
		return err
	}
	defer c.Kill()
	if err := c.Start(ctx); err != nil {
		return err
	}
	return work(c.Nodes)
}

// withRival runs work on the baseline, or with no dsn on the ceiling, in a process of its own.
func (b *bench) withRival(ctx context.Context, dsn string, work func(address string) error) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	address := rig.FreeAddress()
	p := &rig.Process{Command: []string{self, "-rival", address, "-dsn", dsn}, LogFile: filepath.Join(b.dir, "rival.log")}
	if err := p.Launch(); err != nil {
		return err
	}
	defer p.Kill()
	if err := rig.Until(ctx, time.Minute, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	}); err != nil {
		return fmt.Errorf("%w: %s", err, p.LogTail())
	}
	return work(address)
}

// withBaseline also checks that the work booked the given number of charges.
func (b *bench) withBaseline(ctx context.Context, charges int, work func(address string) error) (err error) {
	if b.postgres == nil {
		if b.postgres, err = pgtest.New("-c shared_buffers=1GB -c max_wal_size=4GB"); err != nil {
			return err
		}
	}
	database, err := b.postgres.NewDatabase(ctx)
	dsn := b.postgres.Address(database)
	if err == nil {
		err = b.withRival(ctx, dsn, work)
	}
	if err != nil {
		return err
	}
	// Dropping the database keeps its vacuum and checkpoint out of the next measurement.
	return errors.Join(checkBaselineBooks(ctx, dsn, charges), b.postgres.Exec(ctx, "postgres", "DROP DATABASE "+database+" WITH (FORCE)"))
}

// feed stops the clock when every node can read the last delivery, not at the last 200.
func feed(ctx context.Context, deliveries []delivery, nodes ...*rig.Node) (speed, error) {
	l := load{connections: connections}
	for _, n := range nodes {
		l.addresses = append(l.addresses, n.Listen)
	}
	return speedOf(len(deliveries), func() error {
		_, _, err := l.sendAccepted(ctx, deliveries)
		for i := 0; err == nil && i < len(nodes); i++ {
			err = nodes[i].Settle(ctx)
		}
		return err
	})
}

// checkBooks fails unless exactly that many charges are sold and settled.
func checkBooks(ctx context.Context, charges int, nodes ...*rig.Node) error {
	total, err := domain.ParseMinorUnits(strconv.Itoa(charges*chargeTenths), 1)
	if err != nil {
		return err
	}
	want := []string{"bank " + total.String(), "provider 0", "sales -" + total.String()}
	for _, n := range nodes {
		balances, err := rig.List[sandbox.Balance](ctx, n, "/v1/balances")
		if err != nil {
			return err
		}
		var got []string
		for _, b := range balances {
			got = append(got, fmt.Sprint(b.Account, " ", b.Balance))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s's books are %q, and should be %q", n.Name, got, want)
		}
	}
	return nil
}
