package auth

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/kv"
)

const (
	signedOutKey = "console.signed-out"
	// A page waits only briefly for NATS, since the console is where people look when NATS is down.
	checkWait   = time.Second
	signOutWait = 5 * time.Second
)

// endedSessions are the sessions that were signed out and have yet to expire. Two copies merge to the same in any order.
type endedSessions struct {
	// Expiries has each session's expiry in Unix seconds, by id.
	Expiries map[string]int64 `json:"expiries"`
	// Through ends every session that expires by then. It rises when there are too many to list.
	Through int64 `json:"through"`
}

// merged leaves both as they are, and drops what has expired.
func (e endedSessions) merged(other endedSessions) endedSessions {
	all := endedSessions{Expiries: map[string]int64{}, Through: max(e.Through, other.Through)}
	maps.Copy(all.Expiries, e.Expiries)
	maps.Copy(all.Expiries, other.Expiries)
	if excess := len(all.Expiries) - limits.SignedOutSessions; excess > 0 {
		all.Through = max(all.Through, slices.Sorted(maps.Values(all.Expiries))[excess-1])
	}
	over := max(all.Through, time.Now().Unix())
	maps.DeleteFunc(all.Expiries, func(_ string, expires int64) bool { return expires <= over })
	return all
}

// covers reports whether e ends every session that other does.
func (e endedSessions) covers(other endedSessions) bool {
	for id, expires := range other.Expiries {
		if !e.ends(id, expires) {
			return false
		}
	}
	return e.Through >= other.Through
}

func (e endedSessions) ends(id string, expires int64) bool {
	_, listed := e.Expiries[id]
	return listed || expires <= e.Through
}

// signedOut is this node's copy of the ended sessions, which it keeps in step with the shared one.
type signedOut struct {
	shared kv.Bucket

	mu    sync.Mutex
	known endedSessions
}

func (o *signedOut) learn(more endedSessions) endedSessions {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.known = o.known.merged(more)
	return o.known
}

func (o *signedOut) has(ctx context.Context, s *Session) bool {
	ctx, cancel := context.WithTimeout(ctx, checkWait)
	defer cancel()
	_ = o.exchange(ctx) // without NATS, this node goes by what it last knew
	return o.learn(endedSessions{}).ends(s.id, s.expires)
}

func (o *signedOut) add(ctx context.Context, s *Session) error {
	o.learn(endedSessions{Expiries: map[string]int64{s.id: s.expires}})
	// A browser that leaves at once has still signed out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), signOutWait)
	defer cancel()
	return o.exchange(ctx)
}

// exchange reads the shared copy, and writes back whatever only this node knows.
func (o *signedOut) exchange(ctx context.Context) error {
	_, err := kv.Update(ctx, o.shared, signedOutKey, func(shared *endedSessions) (bool, error) {
		known := o.learn(*shared)
		news := !shared.covers(known)
		*shared = known
		return news, nil
	})
	return err
}
