package algo

import "slices"

// Record is all that is known of one key: its state, and what only some
// limits need. Methods other than Advance act at the time r.At.
type Record struct {
	State
	// Spec is the limit of the key's last decision. A bucket refills at that
	// rate until it meets another, so a new rate never rewrites the past.
	Spec  *Spec
	Lock  int64  // what is left of a lockout at At
	Log   *Log   // nil until a sliding log is charged
	Holds *Holds // nil while none is open
}

// Advance brings the record up to now.
func (r *Record) Advance(now int64) {
	before := r.At
	r.State = r.Spec.Advance(r.State, now)
	passed := r.At - before
	r.Lock = max(r.Lock-max(passed, 0), 0)
	if r.Log != nil {
		if passed < 0 && r.Used > 0 {
			r.Log = NewLog(LogEntry{r.At, r.Used})
		}
		r.Used -= r.Log.expire(r.At - r.Spec.Per)
	}
	if r.Holds != nil {
		if passed < 0 {
			r.Holds.shift(passed)
		}
		r.Holds.lapse(r.At)
		r.reconcileHolds()
	}
}

func (r *Record) reconcileHolds() {
	h := r.Holds
	h.unrefilled = bucketMin(bucketMin(h.unrefilled, r.State), State{Used: h.Total})
	if r.Spec.Kind == Concurrency {
		r.Used = h.Total
	}
	if len(h.open) == 0 {
		r.Holds = nil
	}
}

// Unused reports whether the record equals that of a key never seen.
func (r *Record) Unused() bool {
	return r.Used == 0 && r.Part == 0 && r.Lock == 0 && r.Holds == nil
}

// Held is the cost of the open holds.
func (r *Record) Held() int64 {
	if r.Holds == nil {
		return 0
	}
	return r.Holds.Total
}

// Admits reports whether s lets the key spend cost.
func (r *Record) Admits(s *Spec, cost int64) bool {
	return s.Fits(r.State, cost) && s.Count > 0 && !r.locked(s)
}

func (r *Record) locked(s *Spec) bool { return r.Lock > 0 && s.Lockout > 0 }

// Deny starts a lockout if s has one and settled use alone denies cost.
func (r *Record) Deny(s *Spec, cost int64) {
	if r.Lock == 0 && !s.never(cost) && !s.Fits(r.State, cost-r.Held()) {
		r.Lock = s.Lockout
	}
}

// Charge adds cost, whether it fits or not. A log gives up precision rather
// than grow by more than spare bytes, which Charge reports.
func (r *Record) Charge(cost, spare int64) (inexact bool) {
	cost = min(cost, MaxUse-r.Used)
	r.Used += cost
	if r.Spec.Kind != SlidingLog || cost == 0 {
		return false
	}
	if r.Log == nil {
		r.Log = NewLog()
	}
	return r.Log.add(r.At, cost, spare)
}

// Refund gives back up to n of what was charged at chargedAt, as far as that
// still counts. Leases come back only by being settled.
func (r *Record) Refund(n, chargedAt int64) {
	switch s := r.Spec; s.Kind {
	case TokenBucket:
		r.State = s.bucketRefund(r.State, n, 0)
	case SlidingWindow:
		r.State = s.slidingRefund(r.State, n, chargedAt)
	case FixedWindow:
		r.State = s.fixedRefund(r.State, n, chargedAt)
	case SlidingLog:
		if r.Log != nil {
			r.Used -= r.Log.refund(n, chargedAt)
		}
	case Concurrency:
	}
}

// Open makes a hold of a cost that has just been charged.
func (r *Record) Open(hold Hold) {
	if r.Holds == nil {
		r.Holds = &Holds{}
	}
	r.Holds.add(hold, r.At+r.Spec.HoldLife())
}

// IsOpen reports whether the record has the hold.
func (r *Record) IsOpen(hold Hold) bool { return r.Holds.find(hold) != nil }

// Renew gives a hold a new life, and reports whether it was still open.
func (r *Record) Renew(hold Hold) bool {
	t := r.Holds.find(hold)
	if t != nil {
		r.Holds.renew(t, r.At+r.Spec.HoldLife())
	}
	return t != nil
}

// Settle closes a hold at its actual cost, and reports whether it was open.
func (r *Record) Settle(hold Hold, actual, spare int64) bool {
	t := r.Holds.find(hold)
	if t == nil {
		return false
	}
	switch s, h := r.Spec, r.Holds; {
	case actual >= hold.Cost:
		r.Charge(actual-hold.Cost, spare)
	case s.Kind == TokenBucket:
		back := bucketMin(State{Used: hold.Cost - actual}, h.unrefilled)
		r.State = s.bucketRefund(r.State, back.Used, back.Part)
		h.unrefilled = s.bucketRefund(h.unrefilled, back.Used, back.Part)
	default:
		r.Refund(hold.Cost-actual, hold.At)
	}
	r.Holds.remove(t)
	r.reconcileHolds()
	return true
}

// Copy returns a record with the same use that shares no memory with r. Its
// holds become one that nobody can settle.
func (r *Record) Copy() Record {
	c := Record{State: r.State, Spec: r.Spec, Lock: r.Lock}
	if r.Log != nil {
		c.Log = NewLog(r.Log.live()...)
	}
	if r.Holds != nil {
		c.Open(Hold{Cost: r.Holds.Total})
	}
	return c
}

// Release takes cost off the hold that Copy made, if r has it.
func (r *Record) Release(cost int64) {
	if r.Holds == nil {
		return
	}
	// It is older than the others, so nearly always the first.
	if i := slices.IndexFunc(r.Holds.byExpiry, func(t *timedHold) bool { return t.ID == 0 }); i >= 0 {
		t := r.Holds.byExpiry[i]
		if r.Holds.remove(t); t.Cost > cost {
			r.Holds.add(Hold{Cost: t.Cost - cost}, t.expires)
		}
		r.reconcileHolds()
	}
}

// Bytes estimates the heap that the record points to.
func (r *Record) Bytes() (n int64) {
	if r.Log != nil {
		n += 64 + logEntryBytes*int64(cap(r.Log.entries))
	}
	if r.Holds != nil {
		n += 384 + 128*int64(len(r.Holds.open))
	}
	return n
}
