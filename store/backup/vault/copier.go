package vault

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/kv"
	"github.com/paystate/paystate/store/record"
)

const (
	copierName = "backup.copier"
	leaseTerm  = 8 * time.Second
	// shareEvery bounds how often the node that copies tells the others how it stands.
	shareEvery = 5 * time.Second
	// longestPause is the wait between attempts at a vault that keeps failing.
	longestPause = 10 * time.Second
	// rivalsEvery is how often the vault is listed again while it has a rival, so that the alarm ends with its cause.
	rivalsEvery = time.Minute
)

// Copier copies new events to the vault. Every node has one, and the one with the lease works. It only reads the log,
// so a slow or absent vault delays no delivery.
type Copier struct {
	Store *store.Store
	Log   *slog.Logger
	// Location gives the zero value while no vault is configured.
	Location func() Location

	// progress is nil unless this node is copying.
	progress atomic.Pointer[Progress]
	shared   Progress
	sharedAt time.Time
}

// Progress is how far the copy has come.
type Progress struct {
	// Address is the vault's. It is empty until a node has found where the copy ends.
	Address string `json:"address"`
	// BegunAt is when the node that copies took the work up.
	BegunAt time.Time `json:"begun_at,omitzero"`
	// Last is the newest event that the vault has.
	Last record.Position `json:"last"`
	// CatchingUp says that the events which were there when the node began are still being copied.
	CatchingUp bool `json:"catching_up,omitempty"`
	// Error is why the last attempt failed.
	Error string `json:"error,omitempty"`
	// Rivals are other histories in the vault that nothing has replaced.
	Rivals []Rival `json:"rivals,omitempty"`
}

// Rival is a history that restore --latest could take for this store's.
type Rival struct {
	Store     string    `json:"store"`
	Events    uint64    `json:"events"`
	WrittenAt time.Time `json:"written_at"`
	// Older says that it was there before this store, which may have started on an empty disk in its place.
	Older bool `json:"older"`
}

// Progress is up to a few seconds old on a node that does not copy.
func (c *Copier) Progress(ctx context.Context) (Progress, error) {
	if p := c.progress.Load(); p != nil {
		return *p, nil
	}
	return kv.Load[Progress](ctx, c.Store, copierName)
}

// Run copies whenever a vault is configured, until ctx ends. It outlasts every error.
func (c *Copier) Run(ctx context.Context) {
	for lease := kv.NewLease(c.Store, copierName, leaseTerm); ; {
		if at := c.Location(); at != (Location{}) {
			_, _ = lease.TryHold(ctx, func(ctx context.Context) { c.serve(ctx, at) }) // the store logs its own outages
		}
		if wait.Sleep(ctx, time.Second) != nil {
			return
		}
	}
}

// serve copies to one location, until the configuration names another.
func (c *Copier) serve(ctx context.Context, at Location) {
	p := Progress{BegunAt: time.Now().UTC()}
	c.noteOutcome(ctx, &p, nil)
	defer c.progress.Store(nil)
	for pause := tuning.Store.CopyEvery; c.Location() == at; pause = min(2*pause, longestPause) {
		err := c.copyUntilFailure(ctx, at, &p)
		if ctx.Err() != nil || err == nil {
			return
		}
		if errors.Is(err, record.ErrDiverged) {
			c.Log.Error("this store has lost events that its backup has. Its copies go on under a new name, beside the earlier ones")
			err = backup.NoteSetBack(ctx, c.Store.Conn())
		}
		if err != nil {
			c.noteOutcome(ctx, &p, err)
		}
		if wait.Sleep(ctx, pause) != nil {
			return
		}
	}
}

// copyUntilFailure fails only if the log must be read afresh. It tries a write to the vault again and again.
func (c *Copier) copyUntilFailure(ctx context.Context, at Location, p *Progress) error {
	v, err := Open(at, c.Store.Conn().Namespace)
	if err != nil {
		return err
	}
	// Reading outlasts ctx by a moment, so that a node which is stopped leaves nothing uncopied.
	reading, stop := wait.Outlast(ctx, limits.LastSegment)
	defer stop()
	chain, err := v.resume(reading, c.Store.Conn())
	if err != nil {
		return err
	}
	defer chain.close()
	p.Address = v.Address()
	var listedAt time.Time
	for pause := time.Duration(0); c.Location() == at; {
		began := time.Now()
		if ctx.Err() != nil {
			return chain.drain(reading)
		}
		behind, err := chain.copy(reading)
		if errors.Is(err, errReadEnded) || errors.Is(err, record.ErrDiverged) {
			return err
		}
		if err == nil && (listedAt.IsZero() || len(p.Rivals) > 0 && time.Since(listedAt) > rivalsEvery) {
			if err = c.findRivals(reading, v, chain.history, p); err == nil {
				listedAt = time.Now()
			}
		}
		p.Last, p.CatchingUp = chain.last, err == nil && chain.last.Seq < chain.startEnd
		c.noteOutcome(ctx, p, err)
		switch {
		case err != nil:
			pause = min(max(2*pause, tuning.Store.CopyEvery), longestPause)
		case behind:
			pause = 0
		default:
			pause = tuning.Store.CopyEvery
		}
		_ = wait.Sleep(ctx, pause-time.Since(began)) // the next round sees that ctx has ended
	}
	return nil
}

func (c *Copier) findRivals(ctx context.Context, v *Vault, id backup.HistoryID, p *Progress) error {
	all, err := v.Histories(ctx)
	if err != nil {
		return err
	}
	extent, err := c.Store.Extent(ctx)
	if err != nil {
		return err
	}
	all = append(all, History{ID: id, Events: extent.Events, CaughtUp: true})
	known := p.Rivals
	p.Rivals = nil
	for _, h := range all {
		if h.ID == id || h.Events == 0 || !h.CaughtUp || replaced(h, all) {
			continue
		}
		rival := Rival{Store: h.ID.String(), Events: h.Events, WrittenAt: h.WrittenAt, Older: !h.ID.Began().After(id.Began())}
		p.Rivals = append(p.Rivals, rival)
		if rival.Older && !slices.ContainsFunc(known, func(r Rival) bool { return r.Store == rival.Store }) {
			c.Log.Error("THIS STORE MAY HAVE LOST ITS HISTORY: the backups of another store are in its place. See paystate status",
				"backups", v.Address(), "store", rival.Store, "events", rival.Events)
		}
	}
	return nil
}

func (c *Copier) noteOutcome(ctx context.Context, p *Progress, err error) {
	if err != nil && p.Error == "" && ctx.Err() == nil {
		c.Log.Warn("new events are not being copied to the backup; this node keeps trying", "error", err)
	}
	if p.Error = ""; err != nil {
		p.Error = err.Error()
	}
	c.progress.Store(new(*p))
	changed := p.Last != c.shared.Last || p.BegunAt != c.shared.BegunAt ||
		p.Error != c.shared.Error || p.Address != c.shared.Address || !slices.Equal(p.Rivals, c.shared.Rivals)
	due := time.Since(c.sharedAt) > shareEvery || p.Address != c.shared.Address
	if changed && due && !c.Store.Embedded() && kv.Save(ctx, c.Store, copierName, *p) == nil {
		c.shared, c.sharedAt = *p, time.Now()
	}
}
