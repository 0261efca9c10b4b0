// Package lease keeps a message from going to another process while this one works on it.
package lease

import "time"

// Keep calls extend four times in each term, until release returns. No call comes after that, which would undo a
// postponement. A failed extension is not reported: at worst, another process does the work as well.
func Keep(term time.Duration, extend func() error) (release func()) {
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(term / 4):
				_ = extend()
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}
}
