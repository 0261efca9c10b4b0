package main

import (
	"context"
	"fmt"

	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/salvage"
)

func (m salvaging) checkJournal(ctx context.Context, log salvage.Log, eventsWereWhole bool) (whole bool, err error) {
	missing, err := log.MissingCommits(ctx)
	if err != nil || missing == 0 {
		return true, err
	}
	name := m.streams.Conn().Journal()
	terminal.Line(m.out, "%s lacks %s.", name, terminal.Count(missing, "message"))
	switch {
	case !m.streams.Embedded():
		terminal.Line(m.out, "Replace the store of the server that lacks them, or restore a backup.")
	case !m.refold:
		terminal.Line(m.out, "Add --refold to have it folded anew, which sends every destination all its facts from the start. Or restore a backup.")
	case !eventsWereWhole:
		terminal.Line(m.out, "The events had a hole too, so it is kept. Run this again once they have none.")
	default:
		return m.giveJournalUp(ctx)
	}
	return false, nil
}

func (m salvaging) giveJournalUp(ctx context.Context) (done bool, err error) {
	danger, err := m.dangerOfRefolding(ctx)
	if err != nil {
		return false, err
	}
	if danger != "" && !m.acceptLoss {
		terminal.Line(m.out, "%s Restore a backup, or add --accept-loss to fold it anew all the same.", danger)
		return false, nil
	}
	if err := m.streams.Conn().JS.DeleteStream(ctx, m.streams.Conn().Journal()); err != nil {
		return false, fmt.Errorf("delete the journal: %w", err)
	}
	terminal.Line(m.out, "It is given up. The node folds it anew when it starts.")
	return true, nil
}

// dangerOfRefolding says why the events would not give the facts that they gave before, or "" if they would.
func (m salvaging) dangerOfRefolding(ctx context.Context) (danger string, err error) {
	extent, err := m.streams.Extent(ctx)
	if err != nil {
		return "", err
	}
	err = m.streams.ReadEvents(ctx, record.Position{}, extent.Events, func(e input.Event, _ record.Position) error {
		switch {
		case e.Archived != nil && e.Archived.Unreadable == archive.Lost:
			danger = "Only the journal still has what the lost events booked."
		case danger == "" && e.Origin == input.FromWebhook && e.Settings.BeforeFormat3():
			danger = "Today's rules can give new facts for an earlier release's events, even an order.fulfill."
		}
		return nil
	})
	return danger, err
}
