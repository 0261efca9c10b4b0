package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

func checkBaselineBooks(ctx context.Context, dsn string, charges int) error {
	conn, err := pgx.Connect(ctx, dsn)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var entries int
	if err := conn.QueryRow(ctx, "SELECT count(*) FROM ledger").Scan(&entries); err != nil || entries == 2*charges {
		return err
	}
	return fmt.Errorf("the baseline booked %d entries for %d charges", entries, charges)
}
