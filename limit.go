package weir

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/period"
)

// Bounds on a Limit. Within them all arithmetic is exact.
const (
	MaxCount  = algo.MaxCount        // the largest Count or Burst
	MaxPeriod = 366 * 24 * time.Hour // the longest Per or Lockout
)

const defaultLease = 30 * time.Second

// Limit says how much one key may use.
type Limit struct {
	// Algorithm is how use is counted. The default is a token bucket.
	Algorithm Algorithm
	// Count is the cost allowed in each Per. Zero denies everything.
	Count int64
	// Per is the period, in whole microseconds. For Concurrency it is how long
	// a lease outlives its last renewal, 30 s by default.
	Per time.Duration
	// Burst is what a token bucket holds. The default is Count.
	Burst int64
	// Calendar, in place of Per, makes a FixedWindow follow the calendar.
	Calendar Calendar
	// Zone is where Calendar periods begin at midnight. The default is UTC.
	Zone *time.Location
	// Lockout shuts a key out for this long at its first denial. Attempts
	// meanwhile do not extend it, and a denial that is owed to reservations
	// still open does not start it.
	Lockout time.Duration
	// Unlimited allows everything and keeps no state. The other fields are
	// then ignored.
	Unlimited bool
}

// Calendar is a period that begins at local midnight.
type Calendar uint8

// The calendar periods. A week begins on Monday.
const (
	Day   = Calendar(algo.Day)
	Week  = Calendar(algo.Week)
	Month = Calendar(algo.Month)
)

var calendars = [...]struct {
	name string
	days time.Duration
}{Day: {"day", 1}, Week: {"week", 7}, Month: {"month", 31}}

// Validate returns what is wrong with the limit, or nil if New would take it.
func (l Limit) Validate() error {
	switch {
	case l.Unlimited:
		return nil
	case l.Algorithm > Concurrency:
		return fmt.Errorf("unknown algorithm %d", l.Algorithm)
	case l.Count < 0 || l.Count > MaxCount:
		return fmt.Errorf("count %d is not between 0 and 10^12", l.Count)
	case l.Burst < 0 || l.Burst > MaxCount:
		return fmt.Errorf("burst %d is not between 0 and 10^12", l.Burst)
	case l.Burst != 0 && l.Algorithm != TokenBucket:
		return fmt.Errorf("only token_bucket has a burst, not %s", l.Algorithm)
	case l.Lockout < 0 || l.Lockout > MaxPeriod:
		return fmt.Errorf("lockout %s is not between 0 and 366 days", l.Lockout)
	case l.Lockout != 0 && l.Algorithm == Concurrency:
		return errors.New("a concurrency limit cannot have a lockout")
	default:
		return l.validatePeriod()
	}
}

func (l Limit) validatePeriod() error {
	switch {
	case l.Calendar > Month:
		return fmt.Errorf("unknown calendar period %d", l.Calendar)
	case l.Calendar != 0 && l.Algorithm != FixedWindow:
		return fmt.Errorf("a calendar %s needs fixed_window, not %s", calendars[l.Calendar].name, l.Algorithm)
	case l.Calendar != 0 && l.Per != 0:
		return errors.New("a limit has either Per or Calendar, not both")
	case l.Calendar == 0 && l.Zone != nil:
		return errors.New("a zone needs a calendar day, week or month")
	case l.Per == 0 && l.Calendar == 0 && l.Algorithm != Concurrency:
		return errors.New("the period is missing: set Per")
	case l.Per < 0 || l.Per > MaxPeriod:
		return fmt.Errorf("period %s is not between 1µs and 366 days", l.Per)
	case l.Per%time.Microsecond != 0:
		return fmt.Errorf("period %s is not a whole number of microseconds: use a longer period and a larger count", l.Per)
	default:
		return nil
	}
}

// spec turns a valid limit into the form that stores work with.
func (l Limit) spec(name string) *algo.Spec {
	s := &algo.Spec{
		Name:     name,
		Kind:     algo.Kind(l.Algorithm),
		Calendar: algo.Calendar(l.Calendar),
		Count:    l.Count,
		Capacity: l.Count,
		Per:      l.Per.Microseconds(),
		Lockout:  (l.Lockout + time.Microsecond - 1).Microseconds(),
		Zone:     time.UTC,
		Series:   algorithms[l.Algorithm].letter,
	}
	if l.Burst > 0 && l.Count > 0 {
		s.Capacity = l.Burst
	}
	if l.Zone != nil {
		s.Zone = l.Zone
	}
	if l.Calendar != 0 {
		s.Per = (calendars[l.Calendar].days * 24 * time.Hour).Microseconds()
		s.Series += calendars[l.Calendar].name + "@" + s.Zone.String()
		return s
	}
	if l.Per == 0 {
		s.Per = defaultLease.Microseconds()
	}
	s.Series += period.Format(time.Duration(s.Per) * time.Microsecond)
	return s
}
