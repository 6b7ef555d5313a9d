package redisstore

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/internal/clock"
)

// alarm lets batches with nearly the same deadline share a context. Starting a
// timer for each would wake another thread, which costs a twentieth of a round trip.
type alarm struct {
	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelFunc // never called: batches under way need ctx, and it ends by itself
	at     time.Duration      // by clock.Elapsed
}

// until returns a context that ends at the deadline, or up to slack before.
func (a *alarm) until(deadline, slack time.Duration) context.Context {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ctx == nil || a.at > deadline || a.at < deadline-slack {
		a.at = deadline
		a.ctx, a.cancel = context.WithTimeout(context.Background(), deadline-clock.Elapsed())
	}
	return a.ctx
}
