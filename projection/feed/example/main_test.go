package main

import (
	"path/filepath"
	"testing"

	"github.com/paystate/paystate/domain"
)

func TestAnOrderIsAddedOnceHoweverOftenItsFactComes(t *testing.T) {
	db, err := open(filepath.Join(t.TempDir(), "orders.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	exec := func(statement string) {
		if _, err := db.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	fact := domain.Fact{ID: "fact_1", Source: domain.LiveOrders, ObjectID: "x"}
	exec("CREATE TRIGGER broken BEFORE INSERT ON shipments BEGIN SELECT raise(ABORT, 'broken'); END")
	if addOrder(t.Context(), db, fact) == nil {
		t.Fatal("a failed insert gave no error")
	}
	exec("DROP TRIGGER broken")
	for range 3 {
		if err := addOrder(t.Context(), db, fact); err != nil {
			t.Fatal(err)
		}
	}
	if err := addOrder(t.Context(), db, domain.Fact{ID: "fact_2", Source: domain.TestOrders, ObjectID: "y"}); err != nil {
		t.Fatal(err)
	}
	var orders int
	if err := db.QueryRow("SELECT count(*) FROM shipments").Scan(&orders); err != nil || orders != 1 {
		t.Fatalf("%d orders, %v", orders, err)
	}
}
