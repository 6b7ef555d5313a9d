// Package txn is what a limiter asks of a store: one operation on one or more
// keys.
package txn

import (
	"errors"
	"math/rand/v2"

	"github.com/weir/weir/internal/algo"
)

// Op says what to do with a list of entries. The values are part of the
// protocol with the Lua scripts.
type Op uint8

// The operations. Each reports on the key in the entry's Outcome.
const (
	// Take charges the entries if every one that is not a shadow admits its
	// cost. Entries for the same key are judged by their running total.
	Take Op = iota
	// Refuse is a Take that another store has already denied.
	Refuse
	// Peek judges the entries and charges nothing.
	Peek
	// Settle closes Hold at the actual cost Cost, and sets Applied.
	Settle
	// Renew extends Hold, and sets Applied.
	Renew
	// Refund gives back Cost that was charged no later than Hold.At.
	Refund
	// Reset forgets the key.
	Reset
)

// Judges reports whether the operation weighs the entries' costs. The others
// report on a cost of 1.
func (op Op) Judges() bool { return op <= Peek }

// Entry is one limit's part in an operation.
type Entry struct {
	Spec     *algo.Spec
	Prepared any // what the store's Prepare returned for Spec
	Key      string
	Cost     int64
	Now      int64 // microseconds since the epoch, by the limiter's clock
	// Hold, if its ID is set, is opened by a Take that charges the entry.
	// The store sets its At to the time of the charge either way.
	Hold algo.Hold

	Injected bool // Now is binding; otherwise a store may prefer its own clock
	Shadow   bool // its denial does not deny the others
	Incurred bool // a denial charges it too: see weir.Check
	Patient  bool // its denial starts no lockout

	Applied bool // the entry was charged, or its hold was found
	Outcome algo.Outcome
}

// Errors of a store that could not decide.
var (
	ErrUnavailable = errors.New("weir: the store is unavailable")
	ErrOverloaded  = errors.New("weir: the store is overloaded")
)

// NewHold returns a hold with an ID that nobody can guess.
func NewHold(cost int64) algo.Hold {
	return algo.Hold{ID: rand.Uint64() | 1, Cost: cost}
}

// Admitted reports whether judged entries let the request through.
func Admitted(entries []Entry) bool {
	for i := range entries {
		if e := &entries[i]; !e.Outcome.Allowed && !e.Shadow {
			return false
		}
	}
	return true
}
