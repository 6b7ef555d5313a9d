// Package perrule keeps an observer's state for each rule name. The state
// outlives reloads, and goes by itself once the rule is gone.
package perrule

import (
	"maps"
	"sync"
	"time"
	"weak"
)

// Grace is how long a state outlasts its last handle, so that its final
// counts are still read, and a rule that soon comes back carries on.
const Grace = 5 * time.Minute

// Set holds one T for each name. The zero value is ready, and it is safe for
// concurrent use.
type Set[T any] struct {
	mu      sync.Mutex
	entries map[string]*entry[T]
	swept   time.Time
}

// Handle keeps a state in its Set for as long as the handle is reachable.
type Handle[T any] struct{ State *T }

type entry[T any] struct {
	state    *T
	handle   weak.Pointer[Handle[T]]
	orphaned time.Time // when the handle was first found gone
}

// Hold returns the handle of name's state, which starts as a zero T.
func (s *Set[T]) Hold(name string) *Handle[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep()
	e := s.entries[name]
	if e == nil {
		if s.entries == nil {
			s.entries = map[string]*entry[T]{}
		}
		e = &entry[T]{state: new(T)}
		s.entries[name] = e
	}
	h := e.handle.Value()
	if h == nil {
		h = &Handle[T]{e.state}
		e.handle, e.orphaned = weak.Make(h), time.Time{}
	}
	return h
}

// All returns the states by name.
func (s *Set[T]) All() map[string]*T {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep()
	all := make(map[string]*T, len(s.entries))
	for name, e := range s.entries {
		all[name] = e.state
	}
	return all
}

// sweep runs once a second at most, so that loading n rules stays linear.
func (s *Set[T]) sweep() {
	now := time.Now()
	if now.Sub(s.swept) < time.Second {
		return
	}
	s.swept = now
	maps.DeleteFunc(s.entries, func(_ string, e *entry[T]) bool {
		if e.orphaned.IsZero() && e.handle.Value() == nil {
			e.orphaned = now
		}
		return !e.orphaned.IsZero() && now.Sub(e.orphaned) >= Grace
	})
}
