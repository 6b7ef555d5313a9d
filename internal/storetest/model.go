package storetest

import (
	"math"
	"math/big"
	"math/rand/v2"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
)

// model is the definition of each algorithm, in rational numbers over the
// whole history of admissions. It shares no code with the product.
type model struct {
	limit       weir.Limit
	history     []admission
	lockedUntil int64
}

type admission struct{ at, cost int64 }

func (m *model) capacity() int64 {
	if m.limit.Burst > 0 {
		return m.limit.Burst
	}
	return m.limit.Count
}

// between is the cost admitted from one time up to, not including, another.
func (m *model) between(from, to int64) *big.Rat {
	sum := new(big.Rat)
	for _, a := range m.history {
		if from <= a.at && a.at < to {
			sum.Add(sum, big.NewRat(a.cost, 1))
		}
	}
	return sum
}

func (m *model) use(t int64) *big.Rat {
	per := m.limit.Per.Microseconds()
	start := t / per * per
	switch m.limit.Algorithm {
	case weir.SlidingLog:
		return m.between(t-per+1, t+1)
	case weir.FixedWindow:
		return m.between(start, t+1)
	case weir.SlidingWindow:
		use := m.between(start-per, start)
		use.Mul(use, big.NewRat(start+per-t, per))
		return use.Add(use, m.between(start, t+1))
	default:
		missing, last := new(big.Rat), int64(0)
		for _, a := range append(m.history[:len(m.history):len(m.history)], admission{t, 0}) {
			refill := big.NewRat(m.limit.Count, per)
			if missing.Sub(missing, refill.Mul(refill, big.NewRat(a.at-last, 1))).Sign() < 0 {
				missing.SetInt64(0)
			}
			missing.Add(missing, big.NewRat(a.cost, 1))
			last = a.at
		}
		return missing
	}
}

func (m *model) admits(t, cost int64) bool {
	return t >= m.lockedUntil && m.use(t).Cmp(big.NewRat(m.capacity()-cost, 1)) <= 0
}

func (m *model) take(t, cost int64) bool {
	if m.admits(t, cost) {
		m.history = append(m.history, admission{t, cost})
		return true
	}
	if t >= m.lockedUntil && cost <= m.capacity() {
		m.lockedUntil = t + m.limit.Lockout.Microseconds()
	}
	return false
}

// first reports whether cost is admitted after wait, and not a microsecond sooner.
func (m *model) first(t int64, wait time.Duration, cost int64) bool {
	t += wait.Microseconds()
	if wait > 292*365*24*time.Hour { // as long as a Duration gets
		return !m.admits(t-1, cost)
	}
	return m.admits(t, cost) && (wait == 0 || !m.admits(t-1, cost))
}

// UpTo draws from 1 to most, as often small as large, and sometimes most itself.
func UpTo(r *rand.Rand, most int64) int64 {
	if r.IntN(10) == 0 {
		return most
	}
	return min(int64(math.Pow(float64(most+1), r.Float64())), most)
}

// RandomLimit draws from the whole range of valid limits, or from everyday ones.
func RandomLimit(r *rand.Rand, a weir.Algorithm) weir.Limit {
	count, per := int64(weir.MaxCount), weir.MaxPeriod
	if r.IntN(2) == 0 {
		count, per = 12, time.Minute
	}
	l := weir.Limit{Algorithm: a, Count: UpTo(r, count), Per: time.Duration(UpTo(r, per.Microseconds())) * time.Microsecond}
	if a == weir.TokenBucket && r.IntN(2) == 0 {
		l.Burst = UpTo(r, count)
	}
	if a != weir.Concurrency && r.IntN(4) == 0 {
		l.Lockout = min(time.Duration(UpTo(r, 2*l.Per.Microseconds()))*time.Microsecond, weir.MaxPeriod)
	}
	return l
}

func agreesWithModel(s *scene) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, uint64(s.algorithm)))
		m := &model{limit: RandomLimit(r, s.algorithm)}
		l := s.named(freshName(), m.limit)
		s.clock.Set(testbed.Epoch.Add(time.Duration(r.Int64N(1e13)) * time.Microsecond))
		cost, d := int64(1), weir.Decision{}
		for step := range 40 {
			// Half the steps repeat a call at, or just before, its retry time.
			if edge := d.RetryAfter - time.Duration(r.IntN(2))*time.Microsecond; edge >= 0 && edge < 2*weir.MaxPeriod && r.IntN(2) == 0 {
				s.clock.Add(edge)
			} else {
				s.clock.Add(time.Duration(UpTo(r, 2*m.limit.Per.Microseconds())-1) * time.Microsecond)
				cost = max(m.capacity()/UpTo(r, 8)+r.Int64N(3)-1, 0)
			}
			t := s.clock.Now().UnixMicro()
			d = s.decided(l.AllowN(s.Context(), "k", cost))
			for what, right := range map[string]bool{
				"Allowed":     d.Allowed == m.take(t, cost),
				"Impossible":  d.Impossible == (cost > m.capacity()),
				"LockedOut":   d.LockedOut == (t < m.lockedUntil),
				"Remaining":   !m.admits(t, d.Remaining+1) && (d.Remaining == 0 || m.admits(t, d.Remaining)),
				"RetryAfter":  (d.RetryAfter == 0) == (d.Allowed || d.Impossible) && (d.RetryAfter == 0 || m.first(t, d.RetryAfter, cost)),
				"RefillAfter": m.first(t, d.RefillAfter, min(d.Remaining+1, m.capacity())),
				"ResetAfter":  m.first(t, d.ResetAfter, m.capacity()),
			} {
				if !right {
					s.Fatalf("seed %d, step %d: %s is wrong for cost %d under %#v: %+v", seed, step, what, cost, m.limit, d)
				}
			}
		}
	}
}
