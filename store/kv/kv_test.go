package kv

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paystate/paystate/internal/wait"
)

func TestNoUpdateIsLost(t *testing.T) {
	var bucket Memory
	var writers sync.WaitGroup
	for range 50 {
		writers.Go(func() {
			if _, err := Update(t.Context(), &bucket, "n", func(n *int) (bool, error) { *n++; return true, nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if n, err := Load[int](t.Context(), &bucket, "n"); n != 50 || err != nil {
		t.Fatalf("got %d, %v", n, err)
	}
}

// link is one node's way to the bucket, which can be cut.
type link struct {
	*Memory
	cut atomic.Bool
}

func (l *link) SwapShared(ctx context.Context, key string, value []byte, revision uint64) (bool, error) {
	if l.cut.Load() {
		return false, errors.New("cut off")
	}
	return l.Memory.SwapShared(ctx, key, value, revision)
}

func TestAHolderThatIsCutOffStopsBeforeAnotherBegins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bucket := &Memory{}
		links := []*link{{Memory: bucket}, {Memory: bucket}}
		var working atomic.Int32
		began := make(chan int, 10)
		for i, l := range links {
			go NewLease(l, "task", 4*time.Second).Hold(t.Context(), func(ctx context.Context) {
				if working.Add(1) > 1 {
					t.Error("two nodes hold the lease")
				}
				began <- i
				<-ctx.Done()
				working.Add(-1)
			})
		}
		first := <-began
		time.Sleep(time.Minute)
		if held, _ := NewLease(bucket, "task", 4*time.Second).Held(t.Context()); !held || len(began) > 0 {
			t.Fatalf("a healthy holder lost its lease: held %v, %d takeovers", held, len(began))
		}
		links[first].cut.Store(true)
		cutAt := time.Now()
		if second := <-began; second == first || time.Since(cutAt) > 7*time.Second {
			t.Fatalf("node %d took over from node %d after %s", second, first, time.Since(cutAt))
		}
	})
}

// slowReply stores a value at once and takes a moment to say so, as a server does.
type slowReply struct{ *Memory }

func (b slowReply) SwapShared(ctx context.Context, key string, value []byte, revision uint64) (bool, error) {
	swapped, _ := b.Memory.SwapShared(ctx, key, value, revision)
	if err := wait.Sleep(ctx, 10*time.Millisecond); err != nil {
		return false, err
	}
	return swapped, nil
}

func TestALeaseThatIsWonAsItsTaskEndsIsGivenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bucket := slowReply{&Memory{}}
		ending, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if ran, _ := NewLease(bucket, "task", time.Minute).TryHold(ending, func(context.Context) {}); ran {
			t.Error("work began after its context had ended")
		}
		if ran, err := NewLease(bucket, "task", time.Minute).TryHold(t.Context(), func(context.Context) {}); !ran {
			t.Errorf("the lease is not free: %v", err)
		}
	})
}
