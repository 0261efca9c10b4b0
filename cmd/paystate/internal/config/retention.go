package config

import "time"

// Retention says how long what is stored is kept. Without the section, that is for ever.
type Retention struct {
	Bodies time.Duration `yaml:"bodies"`
}

// OfBodies is 0 for ever.
func (r *Retention) OfBodies() time.Duration {
	if r == nil {
		return 0
	}
	return r.Bodies
}

func (r *Retention) check(p *problems) {
	p.require(r == nil || r.Bodies >= time.Second, "retention.bodies", "must be at least 1s; leave retention out to keep bodies for ever")
}
