package redisstore

import (
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/clock"
	"github.com/weir/weir/internal/txn"
)

// memory is how long Redis's word on a key stands, so also how long a reset
// or refund made by another process may take to show here.
const memory = time.Second

// denials lets a flood on a spent key be refused without asking Redis. It only
// knows which keys Redis spoke of lately, and for which limit and cost; the
// answer itself is worked out afresh from the state that came with that. So a
// key that shares its cell with another costs a round trip and nothing worse.
type denials struct {
	seed maphash.Seed
	// A cell is a tag, the denied bit, and the millisecond it lapses.
	cells [1 << 16]atomic.Uint64
}

const (
	timeBits  = 32
	deniedBit = 1 << timeBits
	tagMask   = ^uint64(deniedBit<<1 - 1)
)

func (d *denials) cell(e *txn.Entry) (cell *atomic.Uint64, tag uint64) {
	l := e.Prepared.(*limit)
	h := maphash.String(d.seed, e.Key) ^ l.series
	return &d.cells[uint16(h)], (h ^ (l.shape+uint64(e.Cost))*0x9e3779b97f4a7c15) & tagMask
}

// realTime is the system's time at e, which an injected clock cannot stop.
func realTime(e *txn.Entry) int64 {
	if e.Injected {
		return clock.Now()
	}
	return e.Now
}

// note records Redis's answer. A denial is not lasting if open holds, or other
// entries on the same key, have a part in it.
func (d *denials) note(op txn.Op, e *txn.Entry, lasting bool) {
	cell, tag := d.cell(e)
	o, life := &e.Outcome, memory
	if op > txn.Refuse || !o.Allowed && !lasting {
		cell.Store(0)
		return
	}
	if !o.Allowed {
		tag |= deniedBit
		if !o.Impossible && !e.Injected {
			life = min(life, o.RetryAfter)
		}
	}
	cell.Store(tag | uint64(uint32((realTime(e)+life.Microseconds())/1000)))
}

// answer denies the entries if it can be sure that Redis would, and that
// Redis would change nothing.
func (d *denials) answer(entries []txn.Entry, offset func(key string) int64) bool {
	refused := false
	for i := range entries {
		e := &entries[i]
		cell, tag := d.cell(e)
		v := cell.Load()
		left := uint32(v) - uint32(realTime(e)/1000)
		if v&tagMask != tag || left-1 >= uint32(memory.Milliseconds()) || e.Incurred {
			return false
		}
		refused = refused || v&deniedBit != 0 && !e.Shadow
	}
	if !refused {
		return false
	}
	for i := range entries {
		e := &entries[i]
		for j := range i {
			if o := &entries[j]; o.Key == e.Key && o.Spec.Name == e.Spec.Name {
				return false // judged by a running total
			}
		}
		r, known := e.Prepared.(*limit).seen.Get(e.Key)
		now := storeTime(e, offset(e.Key))
		if !known {
			r.Spec, r.At = e.Spec, now
		}
		if now-r.At >= memory.Microseconds() {
			return false
		}
		used := r.Used
		if r.Advance(now); r.Log != nil && r.Used != used {
			return false // a digest cannot tell how much has expired
		}
		allowed := r.Admits(e.Spec, e.Cost)
		if e.Spec.Lockout > 0 && r.Lock == 0 || !allowed && r.Holds != nil {
			return false
		}
		e.Applied, e.Outcome.Degraded = false, false
		r.Report(&e.Outcome, e.Spec, now, e.Cost, allowed)
	}
	return !txn.Admitted(entries)
}
