package table

import "github.com/weir/weir/internal/algo"

// These methods let a table follow the state of another store.

// Put stores r, of which the table takes ownership, if there is room. With
// keepNewer, it does not replace a record from a little later.
func (c *Class) Put(key string, r *algo.Record, keepNewer bool) {
	p := c.Locate(key)
	k, s := p.id, p.shard
	s.mu.Lock()
	if pos := s.find(k); pos == absent {
		if !r.Unused() && s.makeRoom(c, 0, r.At) {
			s.save(s.insert(k), k, c.index, r)
		}
	} else if ahead := s.slots[pos].at - r.At; !keepNewer || ahead <= 0 || ahead > grace {
		s.save(pos, k, c.index, r)
	}
	s.mu.Unlock()
	c.table.tend(r.At)
}

// Get returns a copy of key's record as it was stored.
func (c *Class) Get(key string) (r algo.Record, ok bool) {
	p := c.Locate(key)
	k, s := p.id, p.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	pos := s.find(k)
	if pos == absent {
		return r, false
	}
	s.load(pos, &r)
	return r.Copy(), true
}

// Release frees cost of the leases that key held in the other store.
func (c *Class) Release(key string, cost int64) {
	p := c.Locate(key)
	s := p.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	if pos := s.find(p.id); pos != absent && s.slots[pos].class() == boxed {
		s.boxes[pos].Release(cost)
		s.weigh(s.boxes[pos])
	}
}

// Raise makes key's use and lockout at least those of floor, of which the
// table takes ownership.
func (c *Class) Raise(key string, floor *algo.Record, now int64) {
	if floor.Advance(now); floor.Unused() {
		return
	}
	p := c.Locate(key)
	k, s := p.id, p.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	r := *floor
	pos := s.find(k)
	switch {
	case pos != absent:
		s.inspect(pos, now, &r)
		lock := max(r.Lock, floor.Lock)
		if c.spec.Load(r.State) < c.spec.Load(floor.State) {
			r = *floor
		}
		r.Lock = lock
	case s.makeRoom(c, 0, now):
		pos = s.insert(k)
	default:
		return
	}
	r.Spec = c.spec
	s.save(pos, k, c.index, &r)
}
