package table

import "github.com/weir/weir/internal/algo"

// few is the most limits in a Group, and that Do decides without allocating.
const few = 4

// Group is the limits of one call to TakeAll.
type Group struct {
	n       int
	members [few]member
}

type member struct {
	class *Class
	Place
	cost, now int64
	shadow    bool
	locks     bool // no earlier member has the same shard
	allowed   bool
	slot      *slot
	state     algo.State
}

// Add puts a limit in the group, and reports whether TakeAll could decide it.
func (g *Group) Add(c *Class, key string, cost, now int64, shadow bool) bool {
	if g.n == few || c.index == boxed {
		return false
	}
	m := &g.members[g.n]
	m.class, m.Place, m.cost, m.now, m.shadow, m.locks = c, c.Locate(key), cost, now, shadow, true
	for i := range g.n {
		if earlier := &g.members[i]; earlier.shard == m.shard {
			if m.locks = false; earlier.id == m.id {
				return false
			}
		}
	}
	g.n++
	return true
}

// TakeAll decides the group, all or nothing, if every key is in its slot under
// the same limit as before.
func (g *Group) TakeAll() bool {
	members := g.members[:g.n]
	lockAll(members)
	admitted := true
	for i := range members {
		m := &members[i]
		pos := m.shard.find(m.id)
		if pos == absent || m.shard.slots[pos].class() != m.class.index {
			unlockAll(members)
			return false
		}
		m.slot = &m.shard.slots[pos]
		m.state = m.class.spec.Advance(m.slot.state(), m.now)
		m.allowed = m.class.spec.Fits(m.state, m.cost)
		admitted = admitted && (m.allowed || m.shadow)
	}
	for i := range members {
		m := &members[i]
		if admitted && m.allowed {
			m.state.Used += m.cost
		}
		*m.slot = makeSlot(m.id, m.class.index, m.state)
	}
	unlockAll(members)
	return true
}

// Report gives the outcome of the ith limit of a group that was decided.
func (g *Group) Report(i int, o *algo.Outcome) {
	m := &g.members[i]
	m.class.spec.Report(o, m.state, nil, m.now, m.cost, m.allowed)
	m.class.table.tend(m.now)
}

// lockAll takes the locks in their fixed order.
func lockAll(members []member) {
	var sorted [few]*shard
	n := 0
	for i := range members {
		if m := &members[i]; m.locks {
			j := n
			for ; j > 0 && sorted[j-1].order > m.shard.order; j-- {
				sorted[j] = sorted[j-1]
			}
			sorted[j], n = m.shard, n+1
		}
	}
	for _, s := range sorted[:n] {
		s.mu.Lock()
	}
}

func unlockAll(members []member) {
	for i := range members {
		if m := &members[i]; m.locks {
			m.shard.mu.Unlock()
		}
	}
}
