package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/store/backup"
)

// fetchAhead is how many segments a restore fetches at once.
const fetchAhead = 16

// Choice says what to restore. Its zero value is all that the vault has of its one store.
type Choice struct {
	// Store is how a history's id begins. It is needed only if the vault has rivals.
	Store string
	// Until leaves out the events that were stored after it.
	Until time.Time
	// AllowDamage stops at a missing or damaged segment, instead of refusing.
	AllowDamage bool
	// Dir takes the temporary files.
	Dir string
}

// Assembly is a restore's input, checked from end to end.
type Assembly struct {
	backup.Source
	// Notes are what the operator must be told.
	Notes []string
	// Damaged says that some file of the vault could not be used. A note names it.
	Damaged bool
}

func (a *Assembly) note(format string, args ...any) {
	a.Notes = append(a.Notes, fmt.Sprintf(format, args...))
}

// Assemble puts a full backup together with the segments after it.
func (v *Vault) Assemble(ctx context.Context, c Choice) (_ *Assembly, err error) {
	a := &Assembly{}
	defer func() {
		if err != nil {
			err = errors.Join(err, a.Close())
		}
	}()
	all, err := v.Histories(ctx)
	if err != nil {
		return nil, err
	}
	h, err := v.choose(all, c)
	if err != nil {
		return nil, err
	}
	if err := v.openBase(ctx, h, c, a); err != nil {
		return nil, err
	}
	if a.Tail, err = backup.NewTail(v.namespace, a.File, c.Until, c.Dir); err != nil {
		return nil, err
	}
	files, err := v.segments(ctx, h.ID, a.Tail.Reached().Events)
	if err != nil {
		return nil, err
	}
	broken, err := v.follow(ctx, h.ID, files, c.Until, a.Tail)
	if err != nil {
		return nil, err
	}
	reached := a.Tail.Reached().Events
	if broken == nil && !a.Tail.Stopped() && reached < h.Events {
		broken = fmt.Errorf("the segments for events %d to %d are missing from %s", reached+1, h.Events, v.place.address(v.folderOf(h.ID)))
	}
	switch {
	case broken == nil:
	case a.File == nil && reached == 0 && !c.Until.IsZero() && len(h.Backups) > 0:
		oldest := h.Backups[len(h.Backups)-1].TakenAt
		return nil, fmt.Errorf("nothing that is kept reaches back to that time: the oldest backup is of %s", oldest.Format(time.RFC3339))
	case !c.AllowDamage:
		return nil, fmt.Errorf("%w.\nNothing was restored. Put that file back, or add --allow-damage to restore the first %d of the %d events",
			broken, reached, h.Events)
	default:
		a.Damaged = true
		a.note("Only the first %d of the %d events are restored, since %s.", reached, h.Events, broken)
	}
	a.noteLeftOut(h.ID, all)
	return a, v.addErasures(ctx, h.ID, files, a)
}

// choose refuses to pick between rivals.
func (v *Vault) choose(all []History, c Choice) (History, error) {
	all = slices.DeleteFunc(slices.Clone(all), func(h History) bool {
		return !h.CaughtUp || !strings.HasPrefix(h.ID.String(), strings.ToLower(c.Store))
	})
	current := slices.DeleteFunc(slices.Clone(all), func(h History) bool { return replaced(h, all) })
	if slices.ContainsFunc(current, func(h History) bool { return h.Events > 0 }) {
		current = slices.DeleteFunc(current, func(h History) bool { return h.Events == 0 })
	} else if len(current) > 1 {
		// With no event in any, the oldest store knows best when its sources started.
		current = []History{slices.MinFunc(current, func(a, b History) int { return a.ID.StoreBegan().Compare(b.ID.StoreBegan()) })}
	}
	switch {
	case len(current) == 0 && c.Store != "":
		return History{}, fmt.Errorf("%s holds no backup of the store %.80q: paystate backups lists them", v.Address(), c.Store)
	case len(current) == 0:
		return History{}, fmt.Errorf("%s holds no backup of the namespace %s", v.Address(), v.namespace)
	case len(current) > 1:
		var list strings.Builder
		for _, h := range current {
			fmt.Fprintf(&list, "\n\t--store %s", h)
		}
		return History{}, fmt.Errorf("%s holds the backups of several stores, and the newest may be of an emptied store. Name one:%s",
			v.Address(), &list)
	}
	chosen := current[0]
	for _, h := range all {
		sameStore := h.ID.Store == chosen.ID.Store || h.ID.Store == ""
		if !c.Until.IsZero() && chosen.ID.Restored() && c.Until.Before(chosen.ID.Began()) && sameStore && chosen.replaces(h) {
			chosen = h
		}
	}
	return chosen, nil
}

// noteLeftOut names the other histories that have something which the restored one lacks.
func (a *Assembly) noteLeftOut(restored backup.HistoryID, all []History) {
	for _, h := range all {
		switch later := h.ID.Began().After(restored.Began()); {
		case h.ID == restored || h.Events == 0:
		case h.ID.Store == restored.Store && later:
			a.note("ERASED BODIES MAY BE BACK. This store was restored before, and what it did after that is left out: %s. "+
				"Repeat every erasure that was made since %s.", h, h.ID.Began().Format(time.RFC3339))
		case later || h.Events > a.Events():
			a.note("The backups also have %s, which is left out. Its webhooks must be sent again or backfilled, "+
				"or restore it instead with --store.", h)
		}
	}
}

// openBase takes the newest full backup that is whole and has no event after the chosen time. There may be none.
func (v *Vault) openBase(ctx context.Context, h History, c Choice, a *Assembly) error {
	for _, b := range h.Backups {
		if !c.Until.IsZero() && b.TakenAt.After(c.Until) {
			continue
		}
		body, err := v.place.get(ctx, b.name)
		if err != nil {
			return fmt.Errorf("read %s: %w", b.Address, err)
		}
		file, err := backup.Read(body, b.Address, c.Dir)
		body.Close()
		switch {
		case errors.Is(err, backup.ErrNotWhole):
			a.Damaged = true
			a.note("%s. It was passed over.", err)
		case err != nil:
			return err
		case !c.Until.IsZero() && file.LastEvent().Time > c.Until.UnixNano():
			file.Close()
		default:
			a.File = file
			a.note("The full backup is %s.", b.Address)
			return nil
		}
	}
	if len(a.Notes) > 0 && h.ID.Store == "" {
		return errors.New(strings.Join(a.Notes, "\n"))
	}
	return nil
}

// follow adds segments for as long as they form a chain, and says where that breaks. Segments may overlap, so a damaged
// one is no break if another has its messages.
func (v *Vault) follow(ctx context.Context, h backup.HistoryID, files []segmentFile, until time.Time, tail *backup.Tail) (broken, err error) {
	wanted := func(file segmentFile) bool { return !tail.Stopped() && !tail.Reached().Covers(file.to) }
	err = v.fetchEach(ctx, h, files, wanted, func(file segmentFile, s *backup.Segment, damage error) error {
		switch reached := tail.Reached(); {
		case !reached.Covers(file.from):
			broken = cmp.Or(broken, fmt.Errorf("the segment that comes after event %d, and before %s, is missing",
				reached.Events, v.place.address(file.name)))
			return nil
		case damage != nil:
			broken = cmp.Or(broken, damage)
			return nil
		}
		if err := tail.Add(s); errors.Is(err, backup.ErrOtherHistory) {
			broken = cmp.Or(broken, fmt.Errorf("the segment %s does not fit: %w", v.place.address(file.name), err))
			return nil
		} else if err != nil {
			return err
		}
		broken = nil
		if !until.IsZero() && tail.LastEventAt().Equal(until) {
			tail.Stop()
		}
		return nil
	})
	return broken, err
}

// addErasures takes the erasures, the expiry and the starts of sources that came after the last restored event.
func (v *Vault) addErasures(ctx context.Context, h backup.HistoryID, files []segmentFile, a *Assembly) error {
	a.Tail.Stop()
	wanted := func(file segmentFile) bool {
		reached := a.Tail.Reached()
		return file.to.Archive > max(file.from.Archive, reached.Archive) || file.to.Identity > max(file.from.Identity, reached.Identity)
	}
	complete := true
	err := v.fetchEach(ctx, h, files, wanted, func(file segmentFile, s *backup.Segment, damage error) error {
		complete = complete && damage == nil && file.from.Archive <= a.Tail.Reached().Archive
		if damage != nil {
			return nil
		}
		return a.Tail.Add(s)
	})
	if last := len(files) - 1; !complete || last >= 0 && files[last].to.Archive > a.Tail.Reached().Archive {
		a.Damaged = true
		a.note("Some later erasures could not be read: repeat those that paystate erase --history does not list.")
	}
	return err
}

// AroundFile adds to a backup that was named by hand the erasures and expiry that the vault has of its store.
func (v *Vault) AroundFile(ctx context.Context, a *Assembly, dir string) error {
	all, err := v.Histories(ctx)
	if err != nil {
		return err
	}
	a.noteLeftOut(a.File.History, all)
	files, err := v.segments(ctx, a.File.History, a.File.Events)
	if err != nil || len(files) == 0 {
		return err
	}
	if later := files[len(files)-1].to.Events - a.File.Events; later > 0 {
		a.note("Later events that are left out: %d. They are in %s, and restore --latest takes them too.", later, v.Address())
	}
	if a.Tail, err = backup.NewTail(v.namespace, a.File, time.Time{}, dir); err != nil {
		return err
	}
	return v.addErasures(ctx, a.File.History, files, a)
}

// fetchEach calls each in order for the segments that are still wanted when their turn comes.
func (v *Vault) fetchEach(ctx context.Context, h backup.HistoryID, files []segmentFile, wanted func(segmentFile) bool,
	each func(file segmentFile, s *backup.Segment, damage error) error,
) error {
	for group := range slices.Chunk(files, fetchAhead) {
		segments, damage := make([]*backup.Segment, len(group)), make([]error, len(group))
		var fetching errgroup.Group
		for i, file := range group {
			if wanted(file) {
				fetching.Go(func() (err error) {
					segments[i], err = v.getSegment(ctx, h, file)
					if _, damaged := errors.AsType[damageError](err); damaged {
						damage[i], err = err, nil
					}
					return err
				})
			}
		}
		if err := fetching.Wait(); err != nil {
			return err
		}
		for i, file := range group {
			if wanted(file) {
				if err := each(file, segments[i], damage[i]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
