package projection

import "context"

// Rebuild builds a new view from JOURNAL beside the old one, which answers reads until the new one takes its place.
func (p *Projector) Rebuild(ctx context.Context, report func(done, total uint64)) error {
	next, err := p.view.Scratch("next")
	if err != nil {
		return err
	}
	defer next.Close()
	if err := p.build(ctx, next, report); err != nil {
		return err
	}
	catchUp := func() error {
		extent, err := p.streams.Extent(ctx)
		if err != nil {
			return err
		}
		return p.Copy(ctx, next, extent.Journal, nil)
	}
	// The first pass takes what came during the build, so that projection stands still only for the second.
	if err := catchUp(); err != nil {
		return err
	}
	return p.between(ctx, func() error {
		if err := catchUp(); err != nil {
			return err
		}
		if err := p.view.Replace(next); err != nil {
			return err
		}
		p.update(func(s *Status) { s.Readable, s.Halted = true, nil })
		return nil
	})
}
