package archive

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// Erasure is the record of one erasure. It never holds what was searched for.
type Erasure struct {
	ID       string    `json:"id"`
	By       string    `json:"by" doc:"Who asked."`
	At       time.Time `json:"at"`
	Selector string    `json:"selector" doc:"How the bodies were chosen: containing, order or customer."`
	Bodies   int       `json:"bodies"`
	Events   string    `json:"events" doc:"Their sequences, as in 1-40,45."`
	Done     bool      `json:"done" doc:"False while it is under way. A node finishes one that was cut short."`
}

// Record writes an erasure's record, in place of any with its id.
func (a *Archive) Record(ctx context.Context, e Erasure) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return a.write(ctx, func() ([]*nats.Msg, error) {
		header := nats.Header{formatHeader: {strconv.Itoa(packFormat)}}
		return []*nats.Msg{{Subject: a.conn.Subject("archive", erasureSubject), Header: header, Data: data}}, nil
	})
}

// Erasures gives every erasure, oldest first.
func (a *Archive) Erasures(ctx context.Context) (erasures []Erasure, err error) {
	err = a.withIndex(ctx, func(x *index) error {
		for ; len(x.unreadErasures) > 0; x.unreadErasures = x.unreadErasures[1:] {
			m, err := a.fetchOwn(ctx, x.unreadErasures[0])
			if err != nil {
				return err
			}
			var e Erasure
			if err := json.Unmarshal(m.Data, &e); err != nil {
				return fmt.Errorf("message %d of %s: %w", m.Seq, a.conn.Archive(), err)
			}
			x.erasures[e.ID] = e
		}
		erasures = slices.SortedFunc(maps.Values(x.erasures), func(a, b Erasure) int { return strings.Compare(a.ID, b.ID) })
		return nil
	})
	return erasures, err
}
