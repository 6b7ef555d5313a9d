package weir

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/clock"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/internal/txn"
)

// Limiter applies one limit to any number of keys. It is safe for concurrent
// use and needs no closing.
//
// A key's state belongs to the limiter's name, algorithm and period, and
// records what was used. So Count and Burst can change, live or from call to
// call, and what was used stays used; another algorithm or period starts afresh.
type Limiter struct {
	bound atomic.Pointer[binding]
}

// settings is what stays the same when a limiter's limit changes.
type settings struct {
	name      string
	store     Store
	now       func() int64 // in Unix microseconds
	injected  bool         // now is not the system's clock
	observers []func(Event)
}

// binding is one limit made ready for its store.
type binding struct {
	*settings
	limit    Limit
	spec     *algo.Spec // nil if unlimited
	prepared any
	class    *table.Class // set if the store is a MemoryStore
}

// Option configures a Limiter.
type Option func(*settings)

// WithStore keeps the limiter's state in s instead of a table of its own.
func WithStore(s Store) Option { return func(c *settings) { c.store = s } }

// WithClock makes the limiter read the time from now, for tests and replays.
// It overrides Redis's clock too. A nil now changes nothing.
func WithClock(now func() time.Time) Option {
	return func(c *settings) {
		if now != nil {
			c.now, c.injected = func() int64 { return now().UnixMicro() }, true
		}
	}
}

// New returns a limiter. The name appears in response headers, metrics and
// Redis keys.
func New(name string, limit Limit, opts ...Option) (*Limiter, error) {
	if name == "" {
		return nil, errors.New("weir: a limiter needs a name")
	}
	s := &settings{name: name, now: clock.Now}
	for _, opt := range opts {
		opt(s)
	}
	if s.store == nil {
		s.store = NewMemoryStore(0)
	}
	return s.newLimiter(limit)
}

func (s *settings) newLimiter(limit Limit) (*Limiter, error) {
	if err := limit.Validate(); err != nil {
		return nil, fmt.Errorf("weir: limiter %q: %w", s.name, err)
	}
	b := &binding{settings: s, limit: limit}
	if !limit.Unlimited {
		b.spec = limit.spec(s.name)
		b.prepared = s.store.Prepare(b.spec)
		if _, ok := s.store.(*MemoryStore); ok {
			b.class = b.prepared.(*table.Class)
		}
	}
	l := &Limiter{}
	l.bound.Store(b)
	return l, nil
}

// Name returns the limiter's name.
func (l *Limiter) Name() string { return l.bound.Load().name }

// Limit returns the limit now in force.
func (l *Limiter) Limit() Limit { return l.bound.Load().limit }

// Store returns where the limiter keeps its state.
func (l *Limiter) Store() Store { return l.bound.Load().store }

// With returns a limiter that has l's name, store and options but another
// limit, as for a paid plan. It is cheap enough to call for each request.
func (l *Limiter) With(limit Limit) (*Limiter, error) {
	b := l.bound.Load()
	return b.newLimiter(limit)
}

// SetLimit changes the limit for all later calls.
func (l *Limiter) SetLimit(limit Limit) error {
	changed, err := l.With(limit)
	if err == nil {
		l.bound.Store(changed.bound.Load())
	}
	return err
}

// Allow spends 1 from key's limit if there is room.
func (l *Limiter) Allow(ctx context.Context, key string) (d Decision, err error) {
	err = l.allow(ctx, key, 1, &d)
	return
}

// AllowN spends cost from key's limit if there is room for all of it. On a
// concurrency limit it takes a lease that only lapses; see [Limiter.Reserve].
func (l *Limiter) AllowN(ctx context.Context, key string, cost int64) (d Decision, err error) {
	err = l.allow(ctx, key, cost, &d)
	return
}

// allow fills in a Decision in its caller's frame. Returning one would copy it
// twice, for a tenth of the whole cost.
func (l *Limiter) allow(ctx context.Context, key string, cost int64, d *Decision) error {
	now, done := int64(unread), false
	if b := l.bound.Load(); b.class != nil && cost > 0 && ctx.Err() == nil {
		if now, done = b.takeQuickly(key, cost, d); done {
			return nil
		}
	}
	checks := [1]Check{{Limiter: l, Key: key, Cost: cost, Free: cost == 0}}
	return decide(ctx, checks[:], now, d)
}

// Peek says whether Allow would pass, and what remains, without spending
// anything, starting a lockout or calling observers.
func (l *Limiter) Peek(ctx context.Context, key string) (Decision, error) {
	e, err := l.bound.Load().do(ctx, txn.Peek, key, 1, algo.Hold{})
	return Decision(e.Outcome), err
}

// Reset forgets key's use, lockout and reservations.
func (l *Limiter) Reset(ctx context.Context, key string) error {
	_, err := l.bound.Load().do(ctx, txn.Reset, key, 0, algo.Hold{})
	return err
}

// Refund takes up to n off key's most recent use, and returns what Peek then
// would. Unlike settling a reservation, it is not safe to repeat.
func (l *Limiter) Refund(ctx context.Context, key string, n int64) (Decision, error) {
	e, err := l.bound.Load().do(ctx, txn.Refund, key, n, algo.Hold{At: math.MaxInt64})
	return Decision(e.Outcome), err
}

// fill makes e an entry for key.
func (b *binding) fill(e *txn.Entry, key string, cost, now int64) error {
	if cost < 0 {
		return fmt.Errorf("weir: limiter %q: cost %d is negative", b.name, cost)
	}
	e.Spec, e.Prepared, e.Key = b.spec, b.prepared, key
	e.Cost, e.Now, e.Injected = min(cost, algo.MaxUse), now, b.injected
	return nil
}

// do runs an operation on one key.
func (b *binding) do(ctx context.Context, op txn.Op, key string, cost int64, hold algo.Hold) (txn.Entry, error) {
	entries := [1]txn.Entry{{Hold: hold}}
	err := b.fill(&entries[0], key, cost, b.now())
	switch {
	case err != nil:
	case b.spec == nil:
		entries[0].Outcome = algo.Outcome(unlimited)
	case b.class != nil:
		err = table.Do(op, entries[:])
	default:
		err = doRemote(ctx, b.store, op, entries[:])
	}
	if err != nil {
		return txn.Entry{}, err
	}
	return entries[0], nil
}
