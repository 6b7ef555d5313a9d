// Package algo is the arithmetic of Weir's limits: pure functions of a key's
// state, the time and a cost. It reads no clock and takes no lock.
//
// Times are microseconds since the Unix epoch. Every algorithm answers three
// questions, each in its own file: what time does to a state, how much of the
// limit a state occupies (its load), and how long until the load has fallen to
// a given level. Verdicts and retry times follow from those alike for all.
package algo

import (
	"sync/atomic"
	"time"
)

// Kind names an algorithm. The values are part of the protocol with the Lua
// scripts.
type Kind uint8

// The algorithms.
const (
	TokenBucket Kind = iota
	SlidingLog
	SlidingWindow
	FixedWindow
	Concurrency
)

const (
	// MaxCount is the largest count or burst.
	MaxCount = 1_000_000_000_000
	// MaxUse is where debt stops growing. It fits 41 bits.
	MaxUse = 2 * MaxCount
	// MinTolerance is how far a state may lie in the future and still be
	// waited for, unless Per is longer.
	MinTolerance = 60 * second

	second = int64(time.Second / time.Microsecond)
)

// Spec is a validated limit under a name. It never changes once made.
type Spec struct {
	Kind     Kind
	Calendar Calendar
	Count    int64
	Capacity int64 // the most that the load may reach: the burst or the count
	Per      int64 // for a calendar period, about its length
	Lockout  int64
	Zone     *time.Location
	Name     string
	// Series spells the algorithm and period. Specs with the same name and
	// series share their keys' state.
	Series string

	periods atomic.Pointer[[4]int64] // the calendar periods last asked for
}

// State is what every algorithm remembers of a key.
type State struct {
	At   int64 // the latest time seen
	Used int64
	Part int64 // its meaning is the algorithm's
}

// Advance returns the state as of now.
//
// A clock that is a little behind the state changes nothing until it has
// caught up, so no stretch of time is credited twice. One that is far behind
// has been corrected, and the state moves back to it with its use intact.
func (s *Spec) Advance(st State, now int64) State {
	if now <= st.At {
		if st.At-now > max(s.Per, MinTolerance) {
			st.At = now
		}
		return st
	}
	switch s.Kind {
	case TokenBucket:
		return s.bucketAdvance(st, now)
	case SlidingWindow:
		return s.slidingAdvance(st, now)
	case FixedWindow:
		return s.fixedAdvance(st, now)
	default: // time acts on the record's log or leases
		st.At = now
		return st
	}
}

// Load is the part of the capacity that the state occupies, rounded up. Costs
// are whole, so the rounding changes no verdict.
func (s *Spec) Load(st State) int64 {
	if s.Kind == SlidingWindow {
		return s.slidingLoad(st)
	}
	return st.Used
}

// Fits reports whether the state has room for cost.
func (s *Spec) Fits(st State, cost int64) bool { return cost <= s.Capacity-s.Load(st) }

// until is how long after st.At the load first is at most level, and first is
// zero. level must be below the present load and not negative.
func (s *Spec) until(st State, log *Log, level int64) (toLevel, toZero int64) {
	switch s.Kind {
	case TokenBucket:
		return s.bucketUntil(st, level)
	case SlidingLog:
		return s.logUntil(st, log, level), s.logUntil(st, log, 0)
	case SlidingWindow:
		return s.slidingUntil(st, level)
	case FixedWindow:
		toZero = s.fixedUntil(st)
	default:
		toZero = s.concurrencyUntil()
	}
	return toZero, toZero
}
