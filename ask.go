package weir

import (
	"context"
	"sync"

	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/internal/txn"
)

// takeQuickly decides and reports the commonest call of all: a plain one, on one
// limit in memory, that is not to be timed. Otherwise it only reads the clock.
func (b *binding) takeQuickly(key string, cost int64, d *Decision) (now int64, done bool) {
	// Reading the clock stalls the processor, so what can be done first is.
	place, now := b.class.Locate(key), b.now()
	if b.observers != nil && b.timed(now) || !b.class.Take(place, cost, now, (*algo.Outcome)(d)) {
		return now, false
	}
	if b.observers != nil {
		b.notify(&Event{Name: b.name, Key: key, Cost: cost, Charged: d.Allowed, Decision: *d})
	}
	return now, true
}

// plain reports whether c only asks to spend something in memory.
func (c *Check) plain() bool {
	return c.bound.class != nil && !c.Reserve && !c.Incurred && !c.patient && !c.Free && c.Cost >= 0
}

// askQuickly decides the commonest calls on memory, and reports false, having
// changed nothing, for any other.
func askQuickly(checks []Check) bool {
	for i := range checks {
		c := &checks[i]
		if c.Decision.Degraded = false; !c.plain() {
			return false
		}
	}
	if len(checks) == 1 {
		c := &checks[0]
		return c.bound.class.Take(c.bound.class.Locate(c.Key), c.cost(), c.now, (*algo.Outcome)(&c.Decision))
	}
	var g table.Group
	for i := range checks {
		if c := &checks[i]; !g.Add(c.bound.class, c.Key, c.cost(), c.now, c.Shadow) {
			return false
		}
	}
	if !g.TakeAll() {
		return false
	}
	for i := range checks {
		g.Report(i, (*algo.Outcome)(&checks[i].Decision))
	}
	return true
}

// ask puts the checks to their stores.
func ask(ctx context.Context, checks []Check) error {
	var few [4]txn.Entry
	entries, local := few[:0], true
	for i := range checks {
		c := &checks[i]
		b := c.bound
		if b.spec == nil {
			c.Decision = unlimited
			continue
		}
		entries = append(entries, txn.Entry{})
		e := &entries[len(entries)-1]
		if err := b.fill(e, c.Key, c.cost(), c.now); err != nil {
			return err
		}
		leased := b.spec.Kind == algo.Concurrency
		e.Shadow, e.Incurred, e.Patient = c.Shadow, c.Incurred && !leased, c.patient
		if c.Reserve || leased {
			e.Hold = txn.NewHold(e.Cost)
		}
		local = local && b.class != nil
	}
	var err error
	if local {
		err = table.Do(txn.Take, entries)
	} else {
		err = doRemote(ctx, storeFor(checks), txn.Take, entries)
	}
	for i := 0; i < len(checks) && err == nil; i++ {
		if c := &checks[i]; c.bound.spec != nil {
			e := &entries[0]
			c.Decision, entries = Decision(e.Outcome), entries[1:]
			if e.Applied && e.Hold.ID != 0 {
				c.Receipt = Receipt{c.bound, c.Key, e.Hold}
			}
		}
	}
	return err
}

// runner is the part of Store that runs operations.
type runner interface {
	Do(ctx context.Context, op txn.Op, entries []txn.Entry) error
}

var entryPool = sync.Pool{New: func() any { return new([]txn.Entry) }}

// doRemote copies the entries for the call, since whatever goes through an
// interface is on the heap, and the callers' stay on their stacks.
func doRemote(ctx context.Context, r runner, op txn.Op, entries []txn.Entry) error {
	p := entryPool.Get().(*[]txn.Entry)
	*p = append((*p)[:0], entries...)
	err := r.Do(ctx, op, *p)
	copy(entries, *p)
	clear(*p)
	entryPool.Put(p)
	return err
}

// storeFor returns what decides the limited checks.
func storeFor(checks []Check) runner {
	var first Store
	for i := range checks {
		switch b := checks[i].bound; {
		case b.spec == nil:
		case first == nil:
			first = b.store
		case b.store != first:
			return newMixed(checks)
		}
	}
	return first
}

// mixed decides entries of different stores, which it knows by their limits.
type mixed map[*algo.Spec]Store

func newMixed(checks []Check) mixed {
	m := mixed{}
	for i := range checks {
		m[checks[i].bound.spec] = checks[i].bound.store
	}
	return m
}

func (m mixed) Do(ctx context.Context, op txn.Op, entries []txn.Entry) error {
	return txn.Chain(ctx, op, entries,
		func(i int) Store { return m[entries[i].Spec] },
		func(ctx context.Context, op txn.Op, step []txn.Entry) error { return m[step[0].Spec].Do(ctx, op, step) })
}
