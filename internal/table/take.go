package table

import "github.com/weir/weir/internal/algo"

// Take decides the commonest call directly: one limit, on a key whose state
// fits its slot. It reports false, having done nothing, for any other, which
// must go through Do.
func (c *Class) Take(key string, cost, now int64, o *algo.Outcome) bool {
	if c.index == boxed {
		return false
	}
	k, n := c.locate(key)
	s, spec := c.table.shard(n), c.spec
	r := algo.Record{Spec: spec}
	s.mu.Lock()
	pos := s.find(k)
	switch {
	case pos != absent && s.slots[pos].class() == c.index:
		r.State = s.slots[pos].state()
	case pos == absent && cost > 0 && spec.Fits(r.State, cost) && s.makeRoom(c, 0, now):
		pos, r.At = s.insert(k), s.birth(now)
	default:
		s.mu.Unlock()
		return false
	}
	st := spec.Advance(r.State, now)
	allowed := spec.Fits(st, cost)
	if allowed {
		st.Used += cost
	}
	s.slots[pos] = makeSlot(k, c.index, st)
	s.mu.Unlock()

	r.State = st
	r.Report(o, spec, now, cost, allowed)
	if c.table.sweepDue(now) {
		c.table.sweep(now)
	}
	return true
}
