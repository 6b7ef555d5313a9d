package weir

import (
	"math"
	"time"
)

// Decision is a limit's answer. Its times count from the moment it was made.
type Decision struct {
	// Allowed says that the call may go ahead.
	Allowed bool
	// Degraded says that the answer is a best effort: Redis was out of reach,
	// or memory was at its cap.
	Degraded bool
	// LockedOut says that the key is serving a lockout.
	LockedOut bool
	// Impossible says that the cost exceeds the whole limit, so that no wait
	// would help. RetryAfter is then zero.
	Impossible bool
	// Limit is the most that Remaining can be: the Burst, or else the Count.
	Limit int64
	// Remaining is the cost that would still be allowed now.
	Remaining int64
	// RetryAfter is the time until the same call first passes, and zero if it
	// was allowed. For a concurrency limit it is only a hint.
	RetryAfter time.Duration
	// RefillAfter is the time until Remaining next grows.
	RefillAfter time.Duration
	// ResetAfter is the time until Remaining is back at Limit.
	ResetAfter time.Duration
}

var unlimited = Decision{Allowed: true, Limit: math.MaxInt64, Remaining: math.MaxInt64}

// binds reports whether d says more about a request than other does: a denial
// over an admission, then the longer wait or the smaller remainder.
func (d *Decision) binds(other *Decision) bool {
	switch {
	case d.Allowed != other.Allowed:
		return !d.Allowed
	case d.Allowed:
		return d.Remaining < other.Remaining || d.Remaining == other.Remaining && d.ResetAfter > other.ResetAfter
	case d.Impossible != other.Impossible:
		return d.Impossible
	default:
		return d.RetryAfter > other.RetryAfter
	}
}
