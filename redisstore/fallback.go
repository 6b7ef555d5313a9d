package redisstore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/internal/txn"
)

// Fallback is what a Store does while Redis is down.
type Fallback uint8

const (
	// Local enforces the limits in this process, starting from the last state
	// it saw of each key. N processes may together admit N times what was left.
	// Decisions are Degraded.
	Local Fallback = iota
	// Allow admits everything, as Degraded.
	Allow
	// Deny returns weir.ErrUnavailable, which HTTP doors answer with 503.
	Deny
)

var fallbackNames = []string{Local: "local", Allow: "allow", Deny: "deny"}

// String returns "local", "allow" or "deny".
func (f Fallback) String() string { return fallbackNames[min(f, Deny)] }

// ParseFallback reads a Fallback's name, in any letter case.
func ParseFallback(s string) (Fallback, error) {
	i := slices.Index(fallbackNames, strings.ToLower(strings.TrimSpace(s)))
	if i < 0 {
		return 0, fmt.Errorf("%q is not local, allow or deny", s)
	}
	return Fallback(i), nil
}

// localHold marks the ID of a hold that was opened during an outage, and so is
// settled in this process whenever that comes.
const localHold = 2

// concernsLocal reports whether op follows up a decision that Redis never saw.
func concernsLocal(op txn.Op, e *txn.Entry) bool {
	return (op == txn.Settle || op == txn.Renew) && e.Hold.ID&localHold != 0 || op == txn.Refund && e.Outcome.Degraded
}

// fallBack runs an operation that Redis did not answer.
func (s *Store) fallBack(op txn.Op, entries []txn.Entry, l *lane) error {
	switch {
	case op == txn.Reset:
		// The key is let back in here, but the caller must know that Redis
		// still holds its use.
		for i := range entries {
			e := &entries[i]
			e.Prepared.(*limit).seen.Put(e.Key, &algo.Record{Spec: e.Spec, State: algo.State{At: storeTime(e, l.offset.Load())}}, false)
		}
		_ = doLocally(op, entries, l) // a Reset cannot fail
		return weir.ErrUnavailable
	case op == txn.Settle && entries[0].Spec.Kind == algo.Concurrency:
		l.releases.add(&entries[0])
		return weir.ErrUnavailable
	case s.fallback == Deny || op == txn.Settle || op == txn.Renew:
		return weir.ErrUnavailable
	case s.fallback == Allow:
		for i := range entries {
			e := &entries[i]
			e.Applied, e.Outcome = false, algo.Outcome{Allowed: true, Degraded: true, Limit: e.Spec.Capacity, Remaining: e.Spec.Capacity}
		}
		return nil
	}
	for i := range entries {
		e := &entries[i]
		if e.Hold.ID != 0 {
			e.Hold.ID |= localHold
		}
		// Use only ever rises to what Redis last said. Were it set to that,
		// every flap would hand out what is left in Redis once more.
		lim := e.Prepared.(*limit)
		if r, ok := lim.seen.Get(e.Key); ok {
			lim.local.Raise(e.Key, &r, storeTime(e, l.offset.Load()))
		}
	}
	return doLocally(op, entries, l)
}

// doLocally runs an operation on the outage table, by Redis's clock as far as
// that is known.
func doLocally(op txn.Op, entries []txn.Entry, l *lane) error {
	var few [4]txn.Entry
	local := append(few[:0], entries...)
	for i := range local {
		e := &local[i]
		e.Prepared, e.Now = e.Prepared.(*limit).local, storeTime(e, l.offset.Load())
	}
	err := table.Do(op, local)
	for i := range local {
		e := &entries[i]
		e.Hold, e.Applied, e.Outcome = local[i].Hold, local[i].Applied, local[i].Outcome
		e.Outcome.Degraded = true
	}
	return err
}
