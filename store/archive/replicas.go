package archive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/kv"
)

// A cluster's server overwrites a body only if it applies the delete itself. One that is away, and later catches up from
// a snapshot, forgets the message and keeps its bytes. So bodies are removed only while every server is there, and one
// that goes away meanwhile is remembered until its store has been replaced.
const (
	absentServersKey = "erasure.absent_servers"
	// applyTime is how long a server that has a delete in its log is given to apply it.
	applyTime = time.Second
)

// ErrServerAway follows the name of a server that keeps bodies from being removed.
var ErrServerAway = errors.New("does not answer, and would keep the bytes: bodies are removed when it is back")

// CheckReplicas fails while a replica of EVENTS is away or behind.
func (a *Archive) CheckReplicas(ctx context.Context) error {
	absent, _, err := a.notHeardSince(ctx, time.Now().Add(-limits.Publish))
	if len(absent) > 0 {
		return fmt.Errorf("the NATS server %s %w", absent[0], ErrServerAway)
	}
	return err
}

// notHeardSince gives the servers that the leader has not heard from since then, and the names of all.
func (a *Archive) notHeardSince(ctx context.Context, since time.Time) (absent, all []string, err error) {
	elapsed := time.Since(since)
	info, err := a.conn.Info(ctx, a.conn.Events())
	if err != nil || info.Cluster == nil || len(info.Cluster.Replicas) == 0 {
		return nil, nil, err
	}
	all = []string{info.Cluster.Leader}
	for _, peer := range info.Cluster.Replicas {
		all = append(all, peer.Name)
		// A new leader shows 0 for a server that it has never heard from.
		if peer.Offline || peer.Active > elapsed || peer.Active == 0 && !peer.Current || peer.Lag > limits.Batch {
			absent = append(absent, peer.Name)
		}
	}
	return absent, all, nil
}

// withReplicas runs deletes while every server is there, and records those that were not there to the end.
func (a *Archive) withReplicas(ctx context.Context, deletes func() error) error {
	if err := a.CheckReplicas(ctx); err != nil {
		return err
	}
	_, all, err := a.notHeardSince(ctx, time.Now())
	if err != nil {
		return err
	}
	deleteErr := deletes()
	if len(all) == 0 {
		return deleteErr
	}
	// A node that is stopping still has to say what became of its deletes.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limits.Delete)
	defer cancel()
	var absent []string
	for applied := time.Now().Add(applyTime); wait.Sleep(ctx, applyTime/4) == nil; {
		absent, _, err = a.notHeardSince(ctx, applied)
		if err == nil && (len(absent) == 0 || time.Since(applied) > limits.Publish) {
			break
		}
	}
	if err != nil || len(absent) == 0 {
		return errors.Join(deleteErr, err)
	}
	a.conn.Log.Error("a NATS server went away while bodies were being removed, and may keep them", "servers", absent)
	_, err = kv.Update(ctx, a.conn, absentServersKey, func(servers *map[string]time.Time) (bool, error) {
		if *servers == nil {
			*servers = map[string]time.Time{}
		}
		for _, name := range absent {
			(*servers)[name] = time.Now().UTC()
		}
		return true, nil
	})
	return errors.Join(deleteErr, err)
}

// AbsentServers gives the servers that may still hold removed bodies, and when each last missed a removal.
func (a *Archive) AbsentServers(ctx context.Context) (map[string]time.Time, error) {
	return kv.Load[map[string]time.Time](ctx, a.conn, absentServersKey)
}

// ServerReplaced forgets that a server missed a removal, and reports whether it had.
func (a *Archive) ServerReplaced(ctx context.Context, name string) (wasAbsent bool, err error) {
	_, err = kv.Update(ctx, a.conn, absentServersKey, func(servers *map[string]time.Time) (bool, error) {
		_, wasAbsent = (*servers)[name]
		delete(*servers, name)
		return wasAbsent, nil
	})
	return wasAbsent, err
}
