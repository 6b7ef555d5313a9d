package weir

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/internal/clock"
)

// MaxChecks is the most checks that one call to AllowAll takes.
const MaxChecks = 1000

// Check is one limit's part in a call to AllowAll: the question, and then
// that limit's own answer.
type Check struct {
	Limiter *Limiter
	Key     string
	// Cost is what to spend. Zero means 1; see Free.
	Cost int64
	// Free spends nothing, and is denied only by debt or a lockout.
	Free bool
	// Shadow counts and reports as if enforced, but never denies the call.
	Shadow bool
	// Reserve makes the cost a reservation, to be settled through Receipt.
	Reserve bool
	// Incurred says that the work is already done, so a denial is charged
	// too: in full in a fixed window, and otherwise as far as there is room.
	Incurred bool

	patient bool

	// Decision is set by AllowAll. It may be Allowed while another check
	// denies the call, and then nothing was spent.
	Decision Decision
	// Receipt is set by AllowAll if a reservation was made.
	Receipt Receipt

	bound *binding
	now   int64
}

// Time returns the moment from which the Decision's times count.
func (c *Check) Time() time.Time { return time.UnixMicro(c.now) }

func (c *Check) cost() int64 {
	switch {
	case c.Free:
		return 0
	case c.Cost == 0:
		return 1
	default:
		return c.Cost
	}
}

// AllowAll spends from several limits, all or nothing, and writes each one's
// answer into its Check. It returns the answer that binds: the denial with the
// longest wait, or else the admission with the least remaining.
//
// Checks in memory, or on one Redis, are decided in one atomic step. Across
// stores they are taken in turn and given back on a denial.
func AllowAll(ctx context.Context, checks []Check) (d Decision, err error) {
	err = allowAll(ctx, checks, &d)
	return
}

func allowAll(ctx context.Context, checks []Check, d *Decision) error {
	if len(checks) != 1 || checks[0].Limiter == nil {
		return decide(ctx, checks, unread, d)
	}
	c, done := &checks[0], false
	c.bound, c.now, c.Receipt = c.Limiter.bound.Load(), unread, Receipt{}
	if c.plain() && !c.Shadow && ctx.Err() == nil {
		if c.now, done = c.bound.takeQuickly(c.Key, c.cost(), d); done {
			c.Decision = *d
			return nil
		}
	}
	return decide(ctx, checks, c.now, d)
}

// unread stands for a clock that has yet to be read.
const unread = math.MinInt64

// decide is AllowAll for any checks. If now was read already, it is the first
// one's time.
func decide(ctx context.Context, checks []Check, now int64, result *Decision) error {
	if len(checks) > MaxChecks {
		return fmt.Errorf("weir: %d checks at once; the most is %d", len(checks), MaxChecks)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := bind(checks, now); err != nil {
		return err
	}
	var started, took time.Duration
	timed := len(checks) > 0 && checks[0].bound.observers != nil && checks[0].bound.timed(checks[0].now)
	if timed {
		started = clock.Elapsed()
	}
	var err error
	if !askQuickly(checks) {
		err = ask(ctx, checks)
	}
	if timed {
		took = max(clock.Elapsed()-started, 1)
	}
	if err != nil {
		*result, err = failed(ctx, checks, err)
		return err
	}
	d, degraded := &unlimited, false
	for i := range checks {
		if c := &checks[i]; !c.Shadow {
			degraded = degraded || c.Decision.Degraded
			if c.Decision.binds(d) {
				d = &c.Decision
			}
		}
	}
	for i := range checks {
		if c := &checks[i]; c.bound.observers != nil && (d.Allowed || !c.patient) {
			c.bound.notify(&Event{
				Name: c.bound.name, Key: c.Key, Cost: c.cost(), Shadow: c.Shadow,
				Charged: d.Allowed && c.Decision.Allowed, Decision: c.Decision, Took: took,
			})
		}
	}
	if *result = *d; degraded {
		result.Degraded = true
	}
	return nil
}

// bind fixes each check's limit and time for the call. The system's clock is
// read once.
func bind(checks []Check, now int64) error {
	for i := range checks {
		c := &checks[i]
		if c.Limiter == nil {
			return fmt.Errorf("weir: check %d has no limiter", i)
		}
		c.bound, c.Receipt = c.Limiter.bound.Load(), Receipt{}
		if now == unread || i > 0 && (c.bound.injected || checks[i-1].bound.injected) {
			now = c.bound.now()
		}
		c.now = now
	}
	return nil
}

// failed clears the answers after an error. Shadows never deny, so if there
// are only those, a failed store does not either.
func failed(ctx context.Context, checks []Check, err error) (Decision, error) {
	harmless := ctx.Err() == nil && (errors.Is(err, ErrUnavailable) || errors.Is(err, ErrOverloaded))
	for i := range checks {
		harmless = harmless && (checks[i].Shadow || checks[i].bound.spec == nil)
	}
	var d Decision
	if harmless {
		d, err = unlimited, nil
		d.Degraded = true
	}
	for i := range checks {
		checks[i].Decision = d
	}
	return d, err
}
