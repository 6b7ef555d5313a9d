package algo

import "time"

// Calendar names a period whose bounds are local midnights.
type Calendar uint8

// The calendar periods. A week starts on Monday.
const (
	NoCalendar Calendar = iota
	Day
	Week
	Month
)

// PeriodsAround returns the bounds of three calendar periods, of which the
// middle one holds t.
func (s *Spec) PeriodsAround(t int64) *[4]int64 {
	if p := s.periods.Load(); p != nil && p[1] <= t && t < p[2] {
		return p
	}
	local := time.UnixMicro(t).In(s.Zone)
	// Where clocks are set back across midnight the date goes back too, but
	// the period that has begun does not end.
	n := 0
	for s.periodStart(local, n+1) <= t {
		n++
	}
	p := new([4]int64)
	for i := range p {
		p[i] = s.periodStart(local, n+i-1)
	}
	s.periods.Store(p)
	return p
}

// periodStart is the first instant of the nth period after the one of local.
func (s *Spec) periodStart(local time.Time, n int) int64 {
	year, month, day := local.Date()
	switch s.Calendar {
	case Week:
		day += 7*n - (int(local.Weekday())+6)%7
	case Month:
		month, day = month+time.Month(n), 1
	default:
		day += n
	}
	// time.Date does not say what it makes of a midnight that is skipped or
	// repeated, so walk the zone's offsets until one reaches that midnight.
	wall := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	for t := wall.Add(-24 * time.Hour).In(s.Zone); ; {
		_, offset := t.Zone()
		midnight := wall.Add(-time.Duration(offset) * time.Second)
		_, change := t.ZoneBounds()
		if !change.After(t) || midnight.Before(change) {
			return max(midnight.UnixMicro(), t.UnixMicro())
		}
		t = change
	}
}
