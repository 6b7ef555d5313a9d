package algo

// The sliding window. Used is the cost admitted in the window that holds At,
// and Part that of the window before, which counts by the share of it that
// still lies within Per of At.

func (s *Spec) slidingAdvance(st State, now int64) State {
	switch start := now - sinceStart(now, s.Per); {
	case st.At >= start:
		return State{At: now, Used: st.Used, Part: st.Part}
	case st.At >= start-s.Per:
		return State{At: now, Part: st.Used}
	default:
		return State{At: now}
	}
}

func (s *Spec) slidingLoad(st State) int64 {
	if st.Part == 0 {
		return st.Used
	}
	share, _ := mulDiv(st.Part, s.Per-sinceStart(st.At, s.Per), s.Per-1, s.Per)
	return st.Used + share
}

func (s *Spec) slidingUntil(st State, level int64) (toLevel, toZero int64) {
	toEnd := s.Per - sinceStart(st.At, s.Per)
	if toZero = toEnd + s.Per; st.Used == 0 {
		toZero = toEnd
	}
	if st.Used <= level { // the previous window has only to fade enough
		early, _ := mulDiv(level-st.Used, s.Per, 0, st.Part)
		return toEnd - early, toZero
	}
	early, _ := mulDiv(level, s.Per, 0, st.Used)
	return toZero - early, toZero
}

func (s *Spec) slidingRefund(st State, n, chargedAt int64) State {
	switch start := st.At - sinceStart(st.At, s.Per); {
	case chargedAt >= start:
		st.Used = max(st.Used-n, 0)
	case chargedAt >= start-s.Per:
		st.Part = max(st.Part-n, 0)
	}
	return st
}
