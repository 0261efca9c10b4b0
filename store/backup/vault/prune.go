package vault

import (
	"context"
	"fmt"
	"slices"

	"github.com/paystate/paystate/store/backup"
)

// Prune keeps the newest keep of a store's full backups, the current one among them, and the segments that follow the
// oldest. It touches nothing of another store, or of a history that is still being written beside this one.
func (v *Vault) Prune(ctx context.Context, keep int, current Backup) error {
	histories, err := v.Histories(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(histories, func(h History) bool { return slices.Contains(h.Backups, current) })
	if at < 0 {
		return fmt.Errorf("%s was written, but is not listed with its %d bytes", current.Address, current.Bytes)
	}
	p := planPruning(histories[at], histories, keep, current)
	err = v.place.remove(ctx, v.prefix(), func(name string) bool {
		b, ours := v.parseBackup(name, 0)
		return ours && p.owns(b) && !p.kept[name]
	})
	for _, h := range p.own {
		if floor, prune := p.segmentFloor(h); prune && err == nil {
			err = v.place.remove(ctx, v.folderOf(h.ID), func(name string) bool {
				file, ours := v.parseSegment(h.ID, name)
				return ours && floor.Covers(file.to)
			})
		}
	}
	if err != nil {
		return fmt.Errorf("the backup was stored, but older ones were not pruned: %w", err)
	}
	return nil
}

type pruning struct {
	current Backup
	// own are the current history, and the same store's earlier ones.
	own []History
	// kept are the names of the full backups that stay. oldest is the last of them once there are as many as may be kept.
	kept   map[string]bool
	oldest *Backup
}

func planPruning(mine History, all []History, keep int, current Backup) *pruning {
	p := &pruning{current: current, own: []History{mine}, kept: map[string]bool{current.name: true}}
	candidates := slices.Clone(mine.Backups)
	for _, h := range all {
		if h.ID.Store == mine.ID.Store && mine.replaces(h) {
			p.own = append(p.own, h)
		}
		if h.ID != mine.ID {
			candidates = append(candidates, h.Backups...)
		}
	}
	last := current
	for _, b := range candidates {
		if p.owns(b) && !p.kept[b.name] && len(p.kept) < keep {
			p.kept[b.name], last = true, b
		}
	}
	if len(p.kept) == keep {
		p.oldest = &last
	}
	// The restore may have been of too old a backup, so what it left out stays until the store has outgrown it.
	for _, h := range p.own[1:] {
		if h.Events > current.Events && len(h.Backups) > 0 {
			p.kept[h.Backups[0].name] = true
		}
	}
	return p
}

// owns takes an unnamed backup for the store's own if the store had begun by then, and has at least its events.
func (p *pruning) owns(b Backup) bool {
	if b.history.Store == "" {
		return b.Events == 0 || b.Events <= p.current.Events && !b.TakenAt.Before(p.current.history.StoreBegan())
	}
	return slices.ContainsFunc(p.own, func(h History) bool { return h.ID == b.history })
}

// segmentFloor gives the mark up to which a history's segments are no longer needed.
func (p *pruning) segmentFloor(h History) (floor backup.Mark, prune bool) {
	if p.oldest == nil {
		return floor, false
	}
	for _, b := range slices.Backward(h.Backups) {
		if p.kept[b.name] {
			return b.mark, true
		}
	}
	const all = 1 << 63
	return backup.Mark{Events: all, Archive: all, Identity: all}, h.Events <= p.current.Events && h.WrittenAt.Before(p.oldest.TakenAt)
}
