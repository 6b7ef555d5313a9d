package algo

import "time"

// Outcome is weir.Decision, which documents the fields.
type Outcome struct {
	Allowed     bool
	Degraded    bool
	LockedOut   bool
	Impossible  bool
	Limit       int64
	Remaining   int64
	RetryAfter  time.Duration
	RefillAfter time.Duration
	ResetAfter  time.Duration
}

func (s *Spec) never(cost int64) bool { return cost > s.Capacity || s.Count == 0 }

// Report describes the record to a caller whose cost was just allowed or not.
// Every store's remaining counts and times come from here.
func (r *Record) Report(o *Outcome, s *Spec, now, cost int64, allowed bool) {
	load := s.Load(r.State)
	var retry, refill, reset int64
	if load > 0 {
		reset = s.until(r.State, r.Log, 0)
		refill = reset
		if level := min(load, s.Capacity) - 1; level > 0 {
			refill = s.until(r.State, r.Log, level)
		}
	}
	o.Allowed, o.Limit, o.Remaining = allowed, s.Capacity, max(s.Capacity-load, 0)
	o.LockedOut, o.Impossible = r.locked(s), !allowed && s.never(cost)
	if !allowed && !o.Impossible && load > s.Capacity-cost {
		if retry = refill; cost != 1 {
			retry = s.until(r.State, r.Log, s.Capacity-cost)
		}
	}
	if o.LockedOut {
		if o.Remaining > 0 {
			o.Remaining, refill = 0, 0
		}
		refill, reset = max(refill, r.Lock), max(reset, r.Lock)
		if !allowed && !o.Impossible {
			retry = max(retry, r.Lock)
		}
	}
	behind := r.At - now
	o.RetryAfter, o.RefillAfter, o.ResetAfter = duration(retry, behind), duration(refill, behind), duration(reset, behind)
}

// duration turns a wait from the record's time into one from the clock's.
func duration(wait, behind int64) time.Duration {
	if wait == 0 {
		return 0
	}
	return time.Duration(min(wait+behind, forever)) * time.Microsecond
}
