package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	faultsPerStretch = 20
	// usualFault is about how long a fault and the recovery take. It spreads the deliveries over the faults.
	usualFault = 3500 * time.Millisecond
	// recovery is how long anything may take to work again once a fault has ended.
	recovery = 2 * time.Minute
)

var errWrongBooks = errors.New("the books are wrong")

// trial is one run.
type trial struct {
	*site
	random   *rand.Rand
	provider *provider
	checker  *checker
	report   *report
	out      io.Writer
}

// run always gives a report, of as much as was done.
func run(ctx context.Context, o options, b rig.Binaries, dir string, out io.Writer) (*report, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.limit, fmt.Errorf("the run took longer than -limit, %s", o.limit))
	defer cancel()
	r := &report{options: o, began: time.Now(), inflicted: map[string]int{}}
	work := inflictAll
	if o.only == loseDisk {
		work = loseDisks
	}
	err := work(ctx, r, b, dir, out)
	if r.findings.any() {
		err = errors.Join(errWrongBooks, err)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return r, err
}

func inflictAll(ctx context.Context, r *report, b rig.Binaries, dir string, out io.Writer) error {
	o := r.options
	s, err := newSite(b, dir, o.embedded)
	defer s.close()
	if err != nil {
		return err
	}
	kinds, err := r.possibleKinds(s.mountDisks())
	if err == nil {
		err = s.Start(ctx)
	}
	if err != nil {
		return err
	}
	if o.faults < 0 {
		o.faults = len(kinds)
	}
	t := &trial{site: s, random: rand.New(rand.NewPCG(o.seed, 1)), report: r, out: out}
	t.provider = newProvider(s, newGenerator(o.seed), o.plant, &r.traffic)
	t.checker = newChecker(t.provider.generator, &r.findings)
	err = t.stretches(ctx, schedule(kinds, o.faults, t.random), o.deliveries)
	if err == nil {
		fmt.Fprintf(out, "%6.1fs checking every node and the journal\n", r.elapsed())
		err = t.checker.checkAll(ctx, s)
	}
	r.charges, r.events = len(t.provider.generator.charges), len(t.provider.generator.events)
	shipped, repeats := s.outside.shipped()
	r.orders, r.shipped, r.resent, r.lookups = len(t.provider.generator.orders()), len(shipped), repeats, s.outside.lookups.Load()
	return err
}

// possibleKinds leaves out, and notes, the kinds that need a disk of their own if none could be mounted.
func (r *report) possibleKinds(mountErr error) ([]kind, error) {
	kinds, err := r.kinds()
	if !errors.Is(mountErr, rig.ErrNoMounts) || r.only != "" && err == nil && kinds[0].needsDisk() {
		return kinds, errors.Join(err, mountErr)
	}
	for _, k := range kinds {
		if k.needsDisk() {
			r.skipped, r.skipReason = append(r.skipped, k.name), mountErr
		}
	}
	return slices.DeleteFunc(slices.Clone(kinds), kind.needsDisk), err
}

// stretches stops at the first check that finds something, while the logs still show why.
func (t *trial) stretches(ctx context.Context, faults []kind, deliveries int) error {
	stretches := slices.Collect(slices.Chunk(faults, faultsPerStretch))
	if len(stretches) == 0 {
		stretches = [][]kind{nil}
	}
	perSecond := max(100, deliveries*int(time.Second)/int(usualFault)/max(1, len(faults)))
	for i, stretch := range stretches {
		if err := t.stretch(ctx, stretch, perSecond, int64(deliveries*(i+1)/len(stretches))); err != nil {
			return err
		}
		if err := t.checker.checkStretch(ctx, t.Nodes, t.Nodes[i%len(t.Nodes)]); err != nil || t.report.findings.any() {
			return err
		}
		fmt.Fprintf(t.out, "%6.1fs all %d deliveries so far are in the books\n", t.report.elapsed(), t.report.traffic.answered.Load())
	}
	return nil
}

// stretch inflicts faults under load, and returns once every delivery has been answered 200.
func (t *trial) stretch(ctx context.Context, faults []kind, perSecond int, total int64) error {
	group, ctx := errgroup.WithContext(ctx)
	calm := make(chan struct{})
	group.Go(func() error { return t.provider.send(ctx, perSecond, total, calm) })
	group.Go(func() error {
		defer close(calm)
		for _, k := range faults {
			if err := t.awaitAnswers(ctx); err != nil {
				return err
			}
			fmt.Fprintf(t.out, "%6.1fs %s\n", t.report.elapsed(), k.name)
			if err := k.inflict(t, ctx); err != nil {
				return fmt.Errorf("%s: %w", k.name, err)
			}
			t.report.inflicted[k.name]++
		}
		return nil
	})
	return group.Wait()
}

// awaitAnswers does not wait for a full recovery, so that a fault can strike while the one before is being recovered from.
func (t *trial) awaitAnswers(ctx context.Context) error {
	enough := t.report.traffic.answered.Load() + 50
	return rig.Until(ctx, recovery, func() error {
		if t.report.traffic.answered.Load() < enough {
			return errors.New("deliveries are no longer answered 200")
		}
		return nil
	})
}
