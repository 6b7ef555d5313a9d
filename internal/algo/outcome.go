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

// Report describes a state to a caller whose cost was just allowed or not.
// Every store's remaining counts and times come from here. It leaves Degraded
// to the store, and lockouts to Record.Report.
func (s *Spec) Report(o *Outcome, st State, log *Log, now, cost int64, allowed bool) {
	load := s.Load(st)
	o.Allowed, o.LockedOut, o.Impossible = allowed, false, !allowed && s.never(cost)
	o.Limit, o.Remaining, o.RetryAfter = s.Capacity, max(s.Capacity-load, 0), 0
	if load == 0 {
		o.RefillAfter, o.ResetAfter = 0, 0
		return
	}
	refill, reset := s.until(st, log, max(min(load, s.Capacity)-1, 0))
	o.RefillAfter, o.ResetAfter = duration(refill, st.At-now), duration(reset, st.At-now)
	switch {
	case allowed || o.Impossible || load <= s.Capacity-cost:
	case cost == 1:
		o.RetryAfter = o.RefillAfter
	default:
		retry, _ := s.until(st, log, s.Capacity-cost)
		o.RetryAfter = duration(retry, st.At-now)
	}
}

// Report is Spec.Report with the record's lockout.
func (r *Record) Report(o *Outcome, s *Spec, now, cost int64, allowed bool) {
	s.Report(o, r.State, r.Log, now, cost, allowed)
	if !r.locked(s) {
		return
	}
	lock := duration(r.Lock, r.At-now)
	if o.LockedOut = true; o.Remaining > 0 {
		o.Remaining, o.RefillAfter = 0, 0
	}
	o.RefillAfter, o.ResetAfter = max(o.RefillAfter, lock), max(o.ResetAfter, lock)
	if !allowed && !o.Impossible {
		o.RetryAfter = max(o.RetryAfter, lock)
	}
}

// duration turns a wait from the state's time into one from the clock's.
func duration(wait, behind int64) time.Duration {
	return time.Duration(min(wait+behind, forever)) * time.Microsecond
}
