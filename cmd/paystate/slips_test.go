package main

import (
	"strings"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
)

func TestASlipOnTheCommandLineDoesNotPassForAnAnswer(t *testing.T) {
	t.Chdir(t.TempDir())
	n := nodetest.Start(t, "sources: {shop: {provider: krokopay, secrets: [s]}, quiet: {provider: stripe, secrets: [s]}}")
	n.Deliver(t, "shop", `{"id":"evt_1","type":"charge.paid","created_at":"2026-03-01T23:30:00Z","data":{"object":{"id":"ch_1","object":"charge","status":"paid","amount":1000,"currency":"BRL"}}}`)
	const noSource = `there is no source "shopp": --source must be one of: quiet, shop`
	for line, want := range map[string]string{
		"reviews|--source|shopp": noSource, "ledger|balances|--source|shopp": noSource, "show|ch_1|--source|shopp": noSource,
		"reviews|--source|@live": "There are none.", "reviews|--source|@test": "There are none.",
		"reviews|--source|quiet": "There are none.", "ledger|balances|--source|shop": "-10 BRL",
		"show| ch_1\r\n": "charge ch_1 at shop: paid", "show|": "ID is empty", "reviews|accept|": "ID is empty",
		"outbox|pause|": "DESTINATION is empty", "backup|": "FILE is empty", "jobs|run|backup": `no job "backup" is scheduled`,
		"restore|--latest|a.zip": `does not take "a.zip"`,
	} {
		var out strings.Builder
		root := rootCommand()
		root.SetOut(&out)
		root.SetArgs(append(strings.Split(line, "|"), "--admin", n.AdminURL()))
		if err := root.ExecuteContext(t.Context()); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q gave %q, want %q", line, out.String(), want)
		}
	}
}
