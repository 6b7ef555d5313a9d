package algo

// The token bucket. Used is the number of tokens missing, and Part the
// progress towards the next one: a microsecond adds Count to it, and a token
// is worth Per. Nothing is ever rounded, so nothing drifts.

func (s *Spec) bucketAdvance(st State, now int64) State {
	gained, part := mulDiv(now-st.At, s.rate(), st.Part, s.Per)
	if gained >= st.Used {
		return State{At: now}
	}
	return State{At: now, Used: st.Used - gained, Part: part}
}

func (s *Spec) bucketUntil(st State, level int64) (toLevel, toZero int64) {
	// The token under way, then whole ones, rounded up to a microsecond.
	rate := s.rate()
	first := s.Per - st.Part + rate - 1
	toLevel, _ = mulDiv(st.Used-level-1, s.Per, first, rate)
	toZero, _ = mulDiv(st.Used-1, s.Per, first, rate)
	return toLevel, toZero
}

// bucketRefund takes n tokens, less part of one, off what is missing.
func (s *Spec) bucketRefund(st State, n, part int64) State {
	st.Used -= n
	if st.Part -= part; st.Part < 0 {
		st.Part += s.Per
		st.Used++
	}
	if st.Used <= 0 {
		return State{At: st.At}
	}
	return st
}

// rate keeps a limit of zero from holding earlier use for ever.
func (s *Spec) rate() int64 { return max(s.Count, 1) }

// bucketMin returns the state with fewer tokens missing.
func bucketMin(a, b State) State {
	if a.Used < b.Used || a.Used == b.Used && a.Part > b.Part {
		return a
	}
	return b
}
