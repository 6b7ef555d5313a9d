package redisstore

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clock"
	"github.com/weir/weir/internal/txn"
)

// Do implements [weir.Store].
func (s *Store) Do(ctx context.Context, op txn.Op, entries []txn.Entry) error {
	if op == txn.Take && s.lanesDown.Load() == 0 && s.denials.answer(entries, s.offset) {
		return nil
	}
	deadline := clock.Elapsed() + s.timeout
	for i := 1; i < len(entries) && s.cluster != nil; i++ {
		if entries[i].Key != entries[0].Key {
			return s.doAcrossSlots(ctx, op, entries, deadline)
		}
	}
	return s.do(ctx, op, entries, deadline)
}

func (s *Store) doAcrossSlots(ctx context.Context, op txn.Op, entries []txn.Entry, deadline time.Duration) error {
	return txn.Chain(ctx, op, entries,
		func(i int) string { return entries[i].Key },
		func(ctx context.Context, op txn.Op, step []txn.Entry) error {
			if !op.Judges() {
				return s.Do(ctx, op, step) // giving back is worth a little overtime
			}
			return s.do(ctx, op, step, deadline)
		})
}

var callPool = sync.Pool{New: func() any { return new(call) }}

// do runs an operation whose keys share a slot.
func (s *Store) do(ctx context.Context, op txn.Op, entries []txn.Entry, deadline time.Duration) error {
	l, slot := s.route(entries[0].Key)
	if concernsLocal(op, &entries[0]) {
		return doLocally(op, entries, l)
	}
	if l.down.Load() {
		return s.fallBack(op, entries, l)
	}
	for i := range entries {
		entries[i].Hold.ID &^= localHold
	}
	var dates []int64
	for {
		c := callPool.Get().(*call)
		c.slot = slot
		if err := c.pack(op, entries, l.offset.Load(), dates); err != nil {
			return err
		}
		b, err := l.submit(ctx, c, entries[0].Key, deadline)
		if err == nil && op == txn.Take {
			err = ctx.Err() // a cancelled call never admits
		}
		if err != nil && b != nil && op == txn.Take {
			go s.giveBackLate(b, c, append([]txn.Entry(nil), entries...), l)
		}
		switch {
		case err == nil:
			dates = s.accept(op, entries, c, l)
			if callPool.Put(c); dates == nil {
				return nil
			}
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, weir.ErrOverloaded):
			s.errors.Add(1)
			return err
		case moving(err) && clock.Elapsed()+2*movePause < deadline:
			time.Sleep(movePause)
		default:
			return s.fallBack(op, entries, l)
		}
	}
}

// accept fills in the entries from their call's reply. If Redis's date was not
// among the calendar periods sent, nothing was done, and it returns the dates
// to try again with.
func (s *Store) accept(op txn.Op, entries []txn.Entry, c *call, l *lane) (dates []int64) {
	for i := range entries {
		e, p := &entries[i], &c.parts[i]
		r, verdict := p.record(e.Spec), p.verdict
		if verdict == verdictMisdated {
			dates = append(dates, r.At)
			continue
		}
		now, need, allowed := c.clock, p.need, verdict != verdictDenied
		if e.Injected {
			now = e.Now
		}
		if op.Judges() {
			e.Hold.At = r.At
		} else {
			need, allowed = 1, r.Admits(e.Spec, 1)
		}
		e.Applied, e.Outcome.Degraded = verdict == verdictApplied, false
		r.Report(&e.Outcome, e.Spec, now, need, allowed)
		s.denials.note(op, e, need == e.Cost && r.Holds == nil)
		// Replies can overtake each other, and Redis's clock tells which is newer.
		e.Prepared.(*limit).seen.Put(e.Key, &r, !e.Injected && op != txn.Reset)
	}
	if op == txn.Reset {
		_ = doLocally(op, append([]txn.Entry(nil), entries...), l) // a Reset cannot fail
	}
	return dates
}

// giveBackLate undoes a Take whose caller has gone, so that nobody else pays
// for it, or waits for its lease to lapse.
func (s *Store) giveBackLate(b *batch, c *call, entries []txn.Entry, l *lane) {
	<-b.done
	if b.err == nil && c.err == nil && s.accept(txn.Take, entries, c, l) == nil {
		txn.GiveBack(context.Background(), entries, s.Do)
	}
}

func (s *Store) route(key string) (l *lane, slot int) {
	if s.cluster == nil {
		return s.lane, anySlot
	}
	slot = slotOf(keyPart(key, true))
	return s.cluster.lane(slot), slot
}

// offset is how far the clock of key's server is ahead of ours.
func (s *Store) offset(key string) int64 {
	l, _ := s.route(key)
	return l.offset.Load()
}
