package algo

// The fixed window. Used is the cost admitted in the window that holds At.

func (s *Spec) fixedAdvance(st State, now int64) State {
	if start, _ := s.window(now); st.At < start {
		return State{At: now}
	}
	st.At = now
	return st
}

func (s *Spec) fixedUntil(st State) int64 {
	_, end := s.window(st.At)
	return end - st.At
}

func (s *Spec) fixedRefund(st State, n, chargedAt int64) State {
	if start, _ := s.window(st.At); chargedAt >= start {
		st.Used = max(st.Used-n, 0)
	}
	return st
}

// window returns the bounds of the window that holds t.
func (s *Spec) window(t int64) (start, end int64) {
	if s.Calendar != NoCalendar {
		p := s.PeriodsAround(t)
		return p[1], p[2]
	}
	start = t - sinceStart(t, s.Per)
	return start, start + s.Per
}
