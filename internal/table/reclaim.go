package table

import "github.com/weir/weir/internal/algo"

const (
	// grace spares a key in steady, light use from being dropped and made
	// again between requests. In microseconds, as is sweepEvery.
	grace      = 2_000_000
	sweepEvery = 10_000
	sweepSlots = 128

	// An eviction takes the least used of fewSamples keys, and looks at up to
	// manySamples while even that one is over half used.
	fewSamples  = 8
	manySamples = 128

	// maxSlots leaves room below the index's 16 bits for overflow records.
	maxSlots = 40_000
)

// tend follows every decision, and now and then sweeps. A clock that went back
// makes the difference wrap around, and the sweep due.
func (t *Table) tend(now int64) {
	if uint64(now-t.lastSweep.Load()+sweepEvery) > 2*sweepEvery {
		t.sweep(now)
	}
}

// sweep drops idle keys from a short stretch of one shard. While that pays,
// the next decision carries on.
func (t *Table) sweep(now int64) {
	last := t.lastSweep.Load()
	if !t.lastSweep.CompareAndSwap(last, now) {
		return
	}
	for range min(len(t.shards), sweepSlots) {
		s := t.shards[t.sweepHand.Add(1)%uint64(len(t.shards))].Load()
		if s == nil || !s.mu.TryLock() {
			continue
		}
		before := len(s.slots)
		s.reclaim(sweepSlots, now)
		after := len(s.slots)
		if after == 0 && cap(s.slots) > 0 || grown(after) < cap(s.slots)/2 {
			s.resize(after + after/8)
		}
		s.mu.Unlock()
		if before-after > min(before, sweepSlots)/4 {
			t.lastSweep.Store(last)
		}
		if before > 0 {
			return
		}
	}
}

// reclaim looks at n slots and drops those that have become unused.
func (s *shard) reclaim(n int, now int64) {
	var r algo.Record
	for n = min(n, len(s.slots)); n > 0; n-- {
		pos := s.turn()
		if now-s.slots[pos].at < grace {
			continue
		}
		if s.inspect(pos, now, &r); r.Unused() {
			s.drop(pos, now)
			s.hand = pos // another slot has moved here
		}
	}
}

func (s *shard) turn() int {
	if s.hand >= len(s.slots) {
		s.hand = 0
	}
	s.hand++
	return s.hand - 1
}

// inspect reads a record as of now. A clock reading older than the record,
// however much, changes nothing here: only the key's own caller may rebase it.
func (s *shard) inspect(pos int, now int64, r *algo.Record) {
	s.load(pos, r)
	r.Advance(max(now, r.At))
	if s.slots[pos].class() == boxed {
		s.save(pos, s.slots[pos].id(), boxed, r)
	}
}

func (s *shard) drop(pos int, now int64) {
	s.remove(pos)
	s.floor = now
}

// birth is the time at which a new record starts. A caller who read the clock
// just before its key was dropped must not be credited that stretch again.
func (s *shard) birth(now int64) int64 {
	if s.floor > now && s.floor-now <= algo.MinTolerance {
		return s.floor
	}
	return now
}

// makeRoom reports whether a key of class c may come in, after the pending
// others that have been promised a slot.
func (s *shard) makeRoom(c *Class, pending int, now int64) bool {
	// Two slots are looked at for each new key, a few cache lines at a time.
	if s.asked++; s.asked%8 == 0 {
		s.reclaim(16, now)
	}
	var bytes int64
	if c.index == boxed {
		bytes = 3 * boxBytes // with a short log
	}
	t, n := s.table, len(s.slots)+pending
	if n >= cap(s.slots) {
		bytes += int64(grown(n)-cap(s.slots)) * (slotBytes + 16)
	}
	if bytes == 0 || n < maxSlots && t.bytes.Load()+bytes <= t.softBytes {
		return true
	}
	return s.evict(now) && (c.index != boxed || t.bytes.Load() < t.maxBytes)
}

// evict drops a key that is near to unused. One that is spent, in debt,
// locked out or holds anything never goes.
func (s *shard) evict(now int64) bool {
	var r algo.Record
	best, least := absent, 1.0
	for i := 0; i < min(manySamples, len(s.slots)) && (i < fewSamples || least > 0.5); i++ {
		pos := s.turn()
		if s.inspect(pos, now, &r); r.Unused() {
			s.drop(pos, now)
			return true
		}
		share := float64(r.Spec.Load(r.State)) / float64(r.Spec.Capacity)
		if share < least && r.Lock == 0 && r.Holds == nil {
			best, least = pos, share
		}
	}
	if best == absent {
		return false
	}
	s.drop(best, now)
	s.table.evictions.Add(1)
	return true
}
