package table

import (
	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/txn"
)

// decide judges the entries and charges them all or not at all. Its twin is
// run in redisstore's general.lua.
func decide(op txn.Op, entries []txn.Entry, works []work) {
	for i := range entries {
		e, w := &entries[i], &works[i]
		e.Outcome.Allowed = works[w.owner].record.Admits(e.Spec, w.need)
	}
	admitted := op == txn.Take && txn.Admitted(entries)
	for i := range entries {
		e, w := &entries[i], &works[i]
		owner := &works[w.owner]
		r, allowed := &owner.record, e.Outcome.Allowed
		e.Applied, e.Outcome.Degraded = admitted && allowed, w.shared
		if op != txn.Peek {
			if e.Spec.Count > 0 {
				r.Spec, owner.saveAs = w.class.spec, w.class.index
			}
			// Strangers share an overflow record, and must not lock each other out.
			if !allowed && !e.Patient && !w.shared {
				r.Deny(e.Spec, w.need)
			}
			if (e.Applied || e.Incurred) && r.Charge(due(e, r), w.class.table.spare()) {
				e.Outcome.Degraded = true
			}
			if e.Hold.At = r.At; e.Applied && e.Hold.ID != 0 {
				r.Open(e.Hold)
			}
		}
		r.Report(&e.Outcome, e.Spec, e.Now, w.need, allowed)
	}
}

// due is what an entry that was admitted or already incurred is charged.
func due(e *txn.Entry, r *algo.Record) int64 {
	if e.Applied || e.Spec.Kind == algo.FixedWindow {
		return e.Cost
	}
	return max(min(e.Cost, e.Spec.Capacity-e.Spec.Load(r.State)), 0)
}

// amend runs an operation that asks for no verdict.
func (w *work) amend(op txn.Op, e *txn.Entry, r *algo.Record) {
	switch op {
	case txn.Settle:
		e.Applied = r.Settle(e.Hold, e.Cost, w.class.table.spare())
	case txn.Renew:
		e.Applied = r.Renew(e.Hold)
	case txn.Refund:
		r.Refund(e.Cost, e.Hold.At)
	case txn.Reset:
		*r = algo.Record{State: algo.State{At: e.Now}, Spec: r.Spec}
		if pos := w.shard.find(w.id); pos != absent {
			w.shard.remove(pos)
		}
	default:
	}
	e.Outcome.Degraded = w.shared
	r.Report(&e.Outcome, e.Spec, e.Now, 1, r.Admits(e.Spec, 1))
}
