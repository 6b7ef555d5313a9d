package weir

import "time"

// Event is one limit's decision, as an observer sees it.
type Event struct {
	Name string // the limiter's
	Key  string
	Cost int64
	// Shadow says that a denial was only reported.
	Shadow bool
	// Charged says that the cost was spent: this limit allowed it, and so did
	// every other in the call.
	Charged  bool
	Decision Decision
	// Took is how long the store needed, or zero if the call was not timed.
	// In memory, where timing would double the cost, about one call in 256 is.
	Took time.Duration
}

// WithObserver calls observe after each decision, on the caller's goroutine
// and with no lock held. It may be given more than once.
func WithObserver(observe func(Event)) Option {
	return func(s *settings) { s.observers = append(s.observers, observe) }
}

// timed picks the calls to time by the low bits of the clock, which are free.
func (b *binding) timed(now int64) bool {
	return b.class == nil || now&0xff == 0 && !b.injected
}

func (s *settings) notify(e *Event) {
	for _, observe := range s.observers {
		observe(*e)
	}
}
