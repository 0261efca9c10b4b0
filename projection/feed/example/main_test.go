package main

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/paystate/paystate/domain"
)

func TestOnlyWhatIsReleasedAndStillPaidShipsInAnyOrderOfFacts(t *testing.T) {
	fact := func(id string, version int, status domain.Status, released bool) domain.Fact {
		return domain.Fact{Data: domain.Object{ID: id, Version: version, Status: status, Released: &released}}
	}
	facts := slices.Repeat([]domain.Fact{
		fact("paid", 1, domain.PartiallyPaid, false), fact("paid", 2, domain.Paid, true),
		fact("refunded", 1, domain.Paid, true), fact("refunded", 2, domain.Revoked, true),
		fact("won_back", 1, domain.Paid, true), fact("won_back", 2, domain.Revoked, true), fact("won_back", 3, domain.Paid, true),
		fact("held", 1, domain.Paid, false),
	}, 2)
	db, err := open(filepath.Join(t.TempDir(), "orders.db?_pragma=synchronous(0)"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		random.Shuffle(len(facts), func(i, j int) { facts[i], facts[j] = facts[j], facts[i] })
		for _, f := range facts {
			if err := save(t.Context(), db, f); err != nil {
				t.Fatal(err)
			}
		}
		var toShip string
		if err := db.QueryRow("SELECT group_concat(id ORDER BY id) FROM to_ship").Scan(&toShip); err != nil || toShip != "paid,won_back" {
			t.Fatalf("to ship: %q, %v", toShip, err)
		}
		if _, err := db.Exec("DELETE FROM orders"); err != nil {
			t.Fatal(err)
		}
	}
}
