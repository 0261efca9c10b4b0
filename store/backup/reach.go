package backup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/streams"
)

// reachTimeout is how long a restore waits for JetStream to answer.
const reachTimeout = 30 * time.Second

// awaitCluster repeats a step that is safe to repeat while the cluster settles. One that has just started can count a
// server as offline, and the first election of a new stream can take 9 s, in which nobody answers for it.
func awaitCluster(ctx context.Context, step func() error) error {
	const noSuitablePeers, noLeader jetstream.ErrorCode = 10005, 10008
	for began := time.Now(); ; {
		err := step()
		settling := streams.HasCode(err, noSuitablePeers, noLeader) ||
			errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrNoStreamResponse)
		if !settling || time.Since(began) > reachTimeout || wait.Sleep(ctx, 250*time.Millisecond) != nil {
			return err
		}
	}
}

func unfinishedJob(ctx context.Context, conn *streams.Conn) (job streams.Job, since time.Time, err error) {
	err = awaitCluster(ctx, func() (err error) {
		job, since, err = conn.UnfinishedJob(ctx)
		return err
	})
	return job, since, err
}

func openStream(ctx context.Context, conn *streams.Conn, name string) (stream jetstream.Stream, err error) {
	err = awaitCluster(ctx, func() (err error) {
		stream, err = conn.JS.Stream(ctx, name)
		return err
	})
	return stream, err
}

// reach keeps its limit out of ctx, where it would replace the client's short timeout: a cluster with no leader yet never answers.
func reach(ctx context.Context, conn *streams.Conn) error {
	for began := time.Now(); ; {
		err := conn.Connected()
		if err == nil {
			_, err = conn.JS.AccountInfo(ctx)
		}
		if err == nil {
			return streams.CheckServer(conn.NATS.ConnectedServerVersion(), conn.NATS.MaxPayload())
		}
		if time.Since(began) > reachTimeout || wait.Sleep(ctx, 100*time.Millisecond) != nil {
			return fmt.Errorf("JetStream does not answer: %w", err)
		}
	}
}

// find gives nil for a stream that does not exist.
func find(ctx context.Context, conn *streams.Conn, name string) (jetstream.Stream, error) {
	stream, err := openStream(ctx, conn, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("stream %s: %w", name, err)
	}
	if info := stream.CachedInfo(); info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return nil, fmt.Errorf("the stream %s has no leader, so what it holds is not known", name)
	}
	return stream, nil
}
