package weir

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/algo"
)

// ErrImpossible is returned by Wait for a cost that exceeds the whole limit.
var ErrImpossible = errors.New("weir: the cost exceeds the limit and can never be allowed")

// Wait is WaitN for a cost of 1.
func (l *Limiter) Wait(ctx context.Context, key string) error { return l.WaitN(ctx, key, 1) }

// WaitN blocks until cost has been spent from key's limit, or ctx ends. If the
// deadline of ctx is too near it fails at once, with an error that is
// context.DeadlineExceeded.
//
// Waiting starts no lockout, and a wait that fails spends nothing. Waiters are
// not served in order. The sleep is in real time, whatever the limiter's clock.
func (l *Limiter) WaitN(ctx context.Context, key string, cost int64) error {
	checks := []Check{{Limiter: l, Key: key, Cost: cost, Free: cost == 0, patient: true}}
	for {
		d, err := AllowAll(ctx, checks)
		switch {
		case err != nil || d.Allowed:
			return err
		case d.Impossible:
			return fmt.Errorf("%w (%d of %d)", ErrImpossible, cost, d.Limit)
		}
		pause := d.RetryAfter
		if checks[0].bound.spec.Kind == algo.Concurrency {
			pause /= 20 // only a hint: a lease may be released at any moment
		} else if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < pause {
			return fmt.Errorf("weir: the wait of %s is too long: %w", pause, context.DeadlineExceeded)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
