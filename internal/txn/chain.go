package txn

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// Func runs one operation atomically.
type Func func(ctx context.Context, op Op, entries []Entry) error

// Chain runs an operation whose entries cannot be decided in one atomic step,
// because they lie in different stores or cluster slots. Entries with the same
// group value go to do together.
//
// A Take starts with the narrowest limit, which is the likeliest to deny, and
// gives back what it took if a later step denies. Meanwhile another caller
// may be denied for want of those tokens, but too many are never admitted.
func Chain[G comparable](ctx context.Context, op Op, entries []Entry, group func(i int) G, do Func) error {
	steps := split(entries, group)
	defer func() {
		for _, s := range steps {
			for j, i := range s.from {
				entries[i] = s.entries[j]
			}
		}
	}()
	var (
		err   error
		taken []*step
	)
	for i := 0; i < len(steps) && err == nil; i++ {
		s := steps[i]
		if op == Take && i < len(steps)-1 {
			s.makeProvisional()
		}
		err = do(ctx, op, s.entries)
		switch {
		case err != nil && s.width == shadowOnly && ctx.Err() == nil:
			err = nil // a shadow never changes what other limits do
			for j := range s.entries {
				s.entries[j].Outcome.Allowed, s.entries[j].Outcome.Degraded = true, true
			}
		case err != nil || op != Take:
		case Admitted(s.entries):
			taken = append(taken, s)
		default:
			op = Refuse
		}
	}
	for _, s := range taken {
		if err != nil || op == Refuse {
			GiveBack(ctx, s.entries, do)
		} else {
			s.confirm(ctx, do)
		}
	}
	return err
}

const shadowOnly = math.MaxFloat64

type step struct {
	entries     []Entry
	from        []int   // where each entry stands in the caller's list
	width       float64 // the lowest rate among the enforced entries
	provisional []int
}

func split[G comparable](entries []Entry, group func(i int) G) []*step {
	var steps []*step
	byGroup := map[G]*step{}
	for i, e := range entries {
		s := byGroup[group(i)]
		if s == nil {
			s = &step{width: shadowOnly}
			byGroup[group(i)], steps = s, append(steps, s)
		}
		s.entries, s.from = append(s.entries, e), append(s.from, i)
		if !e.Shadow {
			s.width = min(s.width, float64(e.Spec.Count)/float64(e.Spec.Per))
		}
	}
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(a.width, b.width) })
	return steps
}

// makeProvisional takes as a reservation what could otherwise start another
// caller's lockout before it is given back.
func (s *step) makeProvisional() {
	for i := range s.entries {
		if e := &s.entries[i]; e.Spec.Lockout > 0 && e.Hold.ID == 0 && !e.Incurred {
			e.Hold = NewHold(e.Cost)
			s.provisional = append(s.provisional, i)
		}
	}
}

func (s *step) confirm(ctx context.Context, do Func) {
	for _, i := range s.provisional {
		if e := &s.entries[i]; e.Applied {
			// A reservation that cannot be settled stays charged, as wanted.
			_ = do(context.WithoutCancel(ctx), Settle, []Entry{*e})
			e.Hold.ID = 0
		}
	}
}

// GiveBack undoes the charges of a Take whose request will not be served. What
// cannot be given back stays charged, which errs on the strict side.
func GiveBack(ctx context.Context, entries []Entry, do Func) {
	for i := range entries {
		e := &entries[i]
		if !e.Applied || e.Incurred {
			continue
		}
		op, undo := Refund, []Entry{*e}
		if e.Hold.ID != 0 {
			op, undo[0].Cost = Settle, 0
		}
		if do(context.WithoutCancel(ctx), op, undo) == nil {
			e.Outcome = undo[0].Outcome
			e.Outcome.Allowed, e.Outcome.RetryAfter = true, 0
		}
		e.Applied = false
	}
}
