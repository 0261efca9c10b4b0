package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// The names of the two halves of a HistoryID in the identity stream, and how a branch's name begins.
const (
	storeName, branchName = "id", "branch"

	firstBranch    = "0"
	restoredBranch = "r"
	setBackBranch  = "s"
)

// HistoryID names one unbroken line of events. A restore keeps the store's id and begins a new branch, since the
// sequences after it will belong to other events than before. The zero value is that of a backup of format 1 or 2.
type HistoryID struct {
	// Store is a ULID, dated by the store's first event, or by its first start if it had none then.
	Store string `json:"store,omitempty"`
	// Branch is firstBranch, or a letter and a ULID.
	Branch string `json:"branch,omitempty"`
}

func (h HistoryID) String() string {
	if h.Store == "" {
		return "unnamed"
	}
	return h.Store + "_" + h.Branch
}

// StoreBegan is the zero time for an unnamed store.
func (h HistoryID) StoreBegan() time.Time { return timeOf(h.Store) }

// Began is when the branch did.
func (h HistoryID) Began() time.Time {
	if len(h.Branch) > 1 {
		return timeOf(h.Branch[1:])
	}
	return h.StoreBegan()
}

// Restored reports whether a person began the branch, with a restore.
func (h HistoryID) Restored() bool { return strings.HasPrefix(h.Branch, restoredBranch) }

func timeOf(id string) time.Time {
	parsed, err := ulid.Parse(id)
	if err != nil {
		return time.Time{}
	}
	return parsed.Timestamp().UTC()
}

func newID(at time.Time) string {
	return strings.ToLower(ulid.MustNew(ulid.Timestamp(at), rand.Reader).String())
}

// HistoryOf names a store's present history. The first node to ask chooses the store's id.
func HistoryOf(ctx context.Context, conn *streams.Conn) (h HistoryID, err error) {
	// The date tells an upgraded store's own unnamed backups from those of a store that was lost before it began.
	began := time.Now()
	first, err := archive.Of(conn).Fetch(ctx, 1)
	if err != nil && !errors.Is(err, record.ErrHole) {
		return h, err
	}
	if 0 < first.Time && first.Time < began.UnixNano() {
		began = time.Unix(0, first.Time)
	}
	if h.Store, err = conn.SetOnce(ctx, storeName, newID(began)); err != nil {
		return h, err
	}
	h.Branch, err = conn.SetOnce(ctx, branchName, firstBranch)
	return h, err
}

// NoteSetBack begins a new branch for a store that has lost events which were already copied, as it does when its disk
// is put back to a snapshot. The copies of the lost events then stay whole.
func NoteSetBack(ctx context.Context, conn *streams.Conn) error {
	return conn.SetAnew(ctx, branchName, setBackBranch+newID(time.Now()))
}

// Mark is how far a copy reaches: the last sequence of each stream that decides the books.
type Mark struct {
	Events   uint64 `json:"events"`
	Archive  uint64 `json:"archive"`
	Identity uint64 `json:"identity"`
}

func (m Mark) String() string { return fmt.Sprintf("%d.%d.%d", m.Events, m.Archive, m.Identity) }

// Covers reports whether m reaches as far as other in every stream.
func (m Mark) Covers(other Mark) bool {
	return m.Events >= other.Events && m.Archive >= other.Archive && m.Identity >= other.Identity
}
