package weir_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newLimiter(t testing.TB, limit weir.Limit, opts ...weir.Option) *weir.Limiter {
	t.Helper()
	l, err := weir.New("l", limit, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func allow(t testing.TB, l *weir.Limiter, key string, cost int64) weir.Decision {
	d, err := l.AllowN(context.Background(), key, cost)
	if err != nil {
		t.Error(err)
	}
	return d
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestSystemClockAdmitsExactlyTheLimit(t *testing.T) {
	l := newLimiter(t, weir.Limit{Count: 100, Per: weir.MaxPeriod})
	var (
		admitted atomic.Int64
		wg       sync.WaitGroup
	)
	for range 64 {
		wg.Go(func() {
			for range 100 {
				if allow(t, l, "k", 1).Allowed {
					admitted.Add(1)
				}
			}
		})
	}
	wg.Wait()
	equal(t, "admitted", admitted.Load(), 100)
}

func TestNoDrift(t *testing.T) {
	var now time.Time // the year 1, long before the epoch
	for a := range weir.Concurrency {
		l := newLimiter(t, weir.Limit{Algorithm: a, Count: 3, Per: time.Second}, weir.WithClock(func() time.Time { return now }))
		for range 20_000 {
			if !allow(t, l, "k", 3).Allowed || allow(t, l, "k", 1).Allowed {
				t.Fatalf("%s at %s", a, now)
			}
			if now = now.Add(time.Second); a == weir.SlidingWindow {
				now = now.Add(time.Second)
			}
		}
	}
}

func TestDefaultLimitersCombineInAnyOrder(t *testing.T) {
	limit := weir.Limit{Count: 5000, Per: weir.MaxPeriod}
	a, b := newLimiter(t, limit), newLimiter(t, limit)
	var (
		admitted atomic.Int64
		wg       sync.WaitGroup
	)
	for range 4 {
		for _, pair := range [][2]*weir.Limiter{{a, b}, {b, a}} {
			wg.Go(func() {
				for range 1000 {
					if d, _ := weir.AllowAll(t.Context(), []weir.Check{{Limiter: pair[0]}, {Limiter: pair[1]}}); d.Allowed {
						admitted.Add(1)
					}
				}
			})
		}
	}
	wg.Wait()
	equal(t, "admitted", admitted.Load(), 5000)
}

// wrapped is a store that is not known to be in memory.
type wrapped struct{ weir.Store }

func TestDifferentStoresCombine(t *testing.T) {
	wide := newLimiter(t, weir.Limit{Count: 10, Per: weir.MaxPeriod}, weir.WithStore(wrapped{weir.NewMemoryStore(0)}))
	narrow := newLimiter(t, weir.Limit{Count: 3, Per: weir.MaxPeriod})
	allow(t, wide, "", 9)
	for i := range 3 {
		d, err := weir.AllowAll(t.Context(), []weir.Check{{Limiter: wide}, {Limiter: narrow}})
		equal(t, "allowed", d.Allowed && err == nil, i == 0)
	}
	equal(t, "remaining in the narrow limit", allow(t, narrow, "", 0).Remaining, 2)
}

func TestUnlimited(t *testing.T) {
	store := weir.NewMemoryStore(0)
	l := newLimiter(t, weir.Limit{Unlimited: true}, weir.WithStore(store))
	equal(t, "decision", allow(t, l, "k", 1<<60), weir.Decision{Allowed: true, Limit: math.MaxInt64, Remaining: math.MaxInt64})
	equal(t, "keys", store.Stats().Keys, 0)
}

func TestCancelledCallSpendsNothing(t *testing.T) {
	l := newLimiter(t, weir.Limit{Count: 1, Per: time.Hour})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	d, err := l.Allow(ctx, "k")
	equal(t, "refused", !d.Allowed && errors.Is(err, context.Canceled), true)
	equal(t, "allowed afterwards", allow(t, l, "k", 1).Allowed, true)
}

func TestObserver(t *testing.T) {
	var (
		clock  testbed.Clock
		events []weir.Event
	)
	observe := weir.WithObserver(func(e weir.Event) { events = append(events, e) })
	tight := newLimiter(t, weir.Limit{Count: 2, Per: time.Second}, observe, weir.WithClock(clock.Now))
	loose := newLimiter(t, weir.Limit{Count: 9, Per: time.Second}, observe, weir.WithClock(clock.Now))
	first := allow(t, tight, "a", 2)
	checks := []weir.Check{{Limiter: tight, Key: "a"}, {Limiter: loose, Key: "b", Shadow: true}}
	_, _ = weir.AllowAll(t.Context(), checks)
	_, _ = tight.Peek(t.Context(), "a")
	equal(t, "events", len(events), 3)
	equal(t, "events", [3]weir.Event(events), [3]weir.Event{
		{Name: "l", Key: "a", Cost: 2, Charged: true, Decision: first},
		{Name: "l", Key: "a", Cost: 1, Decision: checks[0].Decision},
		{Name: "l", Key: "b", Cost: 1, Shadow: true, Decision: checks[1].Decision},
	})
}

func TestWaitGivesNoIdleCredit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, weir.Limit{Count: 1, Per: time.Second, Lockout: time.Hour})
		time.Sleep(2 * time.Second)
		start := time.Now()
		for i := range time.Duration(10) {
			equal(t, "error", l.Wait(t.Context(), "k"), nil)
			equal(t, "time", time.Since(start), i*time.Second)
		}
	})
}

func TestWaitFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, weir.Limit{Count: 20, Per: time.Minute})
		start := time.Now()
		equal(t, "impossible", errors.Is(l.WaitN(t.Context(), "k", 200), weir.ErrImpossible), true)
		allow(t, l, "k", 20)
		soon, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, "too near", errors.Is(l.Wait(soon, "k"), context.DeadlineExceeded), true)
		equal(t, "time", time.Since(start), 0)

		ctx, stop := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, stop)
		equal(t, "cancelled", l.Wait(ctx, "k"), context.Canceled)
		time.Sleep(2 * time.Second)
		equal(t, "the token is still there", allow(t, l, "k", 1).Allowed, true)
	})
}

func TestKeepAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, weir.Limit{Algorithm: weir.Concurrency, Count: 1})
		_, lease, _ := l.Reserve(t.Context(), "k", 1)
		stop := lease.KeepAlive()
		time.Sleep(time.Hour)
		equal(t, "free while kept alive", allow(t, l, "k", 1).Allowed, false)
		stop()
		time.Sleep(30 * time.Second)
		equal(t, "free once it has lapsed", allow(t, l, "k", 1).Allowed, true)
	})
}
