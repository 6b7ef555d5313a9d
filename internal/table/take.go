package table

import "github.com/weir/weir/internal/algo"

// Take and Group.TakeAll decide the commonest calls, whose costs are above zero,
// with none of Do's bookkeeping. For any other they report false, having changed
// nothing.

// Take decides one limit, unless its key is new and needs more than a slot,
// or last met another limit.
func (c *Class) Take(p Place, cost, now int64, o *algo.Outcome) bool {
	k, s, spec := p.id, p.shard, c.spec
	s.mu.Lock()
	var st algo.State
	pos := s.find(k)
	switch {
	case c.index == boxed:
		return c.takeBoxed(s, pos, cost, now, o)
	case pos != absent && s.slots[pos].class() == c.index:
		st = s.slots[pos].state()
	case pos == absent && spec.Fits(st, cost) && s.makeRoom(c, 0, now):
		pos, st.At = s.insert(k), s.birth(now)
	default:
		s.mu.Unlock()
		return false
	}
	st = spec.Advance(st, now)
	allowed := spec.Fits(st, cost)
	if allowed {
		st.Used += cost
	}
	s.slots[pos] = makeSlot(k, c.index, st)
	s.mu.Unlock()

	spec.Report(o, st, nil, now, cost, allowed)
	c.table.tend(now)
	return true
}

// takeBoxed goes on from Take, and unlocks the shard.
func (c *Class) takeBoxed(s *shard, pos int, cost, now int64, o *algo.Outcome) bool {
	if pos == absent || s.slots[pos].class() != boxed || s.boxes[pos].Spec != c.spec || c.spec.Kind == algo.Concurrency {
		s.mu.Unlock()
		return false
	}
	b := s.boxes[pos]
	b.Advance(now)
	allowed := b.Admits(c.spec, cost)
	if allowed {
		o.Degraded = b.Charge(cost, c.table.spare())
	} else {
		b.Deny(c.spec, cost)
	}
	b.Report(o, c.spec, now, cost, allowed)
	s.slots[pos].at = b.At
	s.weigh(b)
	s.mu.Unlock()
	c.table.tend(now)
	return true
}
