package weir_test

import (
	"errors"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/storetest"
	"github.com/weir/weir/internal/testbed"
)

func TestMemoryStoreConforms(t *testing.T) {
	storetest.Run(t, func(*testing.T) weir.Store { return weir.NewMemoryStore(0) })
}

func TestKnownKeyDoesNotAllocate(t *testing.T) {
	for a := range weir.Concurrency {
		var clock testbed.Clock
		limit := weir.Limit{Algorithm: a, Count: 50, Per: time.Second}
		l, other := newLimiter(t, limit, weir.WithClock(clock.Now), weir.WithObserver(func(weir.Event) {})), newLimiter(t, limit)
		calls := func() {
			for range 500 {
				clock.Add(10 * time.Millisecond)
				allow(t, l, "k", 1)
				_, _ = weir.AllowAll(t.Context(), []weir.Check{{Limiter: l, Key: "k"}, {Limiter: other, Key: "k"}, {Limiter: l, Key: "j"}})
			}
		}
		equal(t, "allocations of "+a.String(), testing.AllocsPerRun(5, calls), 0)
	}
}

func heap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestHeapFollowsUse(t *testing.T) {
	for _, c := range []struct {
		limit      weir.Limit
		keys, most int64
		prefix     string
	}{
		{weir.Limit{Count: 10, Per: time.Hour}, 10_000, 64, ""},
		{weir.Limit{Count: 10, Per: time.Hour}, 300_000, 48, ""},
		{weir.Limit{Count: 10, Per: time.Hour}, 10_000, 64, strings.Repeat("long", 1000)},
		{weir.Limit{Algorithm: weir.SlidingLog, Count: 1_000_000, Per: time.Minute}, 1000, 400, ""},
	} {
		before, l := heap(), newLimiter(t, c.limit)
		for i := range c.keys {
			allow(t, l, c.prefix+strconv.FormatInt(i, 10), 1)
		}
		if each := (heap() - before) / c.keys; each > c.most {
			t.Errorf("%s, %d keys: %d bytes each", c.limit.Algorithm, c.keys, each)
		}
		runtime.KeepAlive(l)
	}
}

type capped struct {
	*testing.T
	*weir.Limiter
	store *weir.MemoryStore
	clock testbed.Clock
	next  int
}

const smallCap = 256 << 10

func newCapped(t *testing.T, limit weir.Limit) *capped {
	c := &capped{T: t, store: weir.NewMemoryStore(smallCap)}
	c.Limiter = newLimiter(t, limit, weir.WithStore(c.store), weir.WithClock(c.clock.Now))
	return c
}

// flood sends n keys never seen before, and counts the results.
func (c *capped) flood(n int, cost int64) (allowed, degraded int) {
	c.Helper()
	for range n {
		c.next++
		d := allow(c, c.Limiter, strconv.Itoa(c.next), cost)
		if d.Allowed {
			allowed++
		}
		if d.Degraded {
			degraded++
		}
	}
	if bytes := c.store.Stats().Bytes; bytes > smallCap {
		c.Fatalf("%d bytes", bytes)
	}
	return allowed, degraded
}

func eachRate(t *testing.T, test func(t *testing.T, a weir.Algorithm)) {
	for a := range weir.Concurrency {
		t.Run(a.String(), func(t *testing.T) { test(t, a) })
	}
}

func TestIdleKeysGoButNotEarly(t *testing.T) {
	eachRate(t, func(t *testing.T, a weir.Algorithm) {
		c := newCapped(t, weir.Limit{Algorithm: a, Count: 5, Per: time.Hour})
		c.flood(500, 5)
		pass := func(d time.Duration) {
			c.clock.Add(d)
			for range 300 {
				c.clock.Add(20 * time.Millisecond)
				allow(t, c.Limiter, "other", 0)
			}
		}
		pass(-30 * time.Minute) // sweeps on an earlier reading
		pass(89 * time.Minute)
		equal(t, "keys while they matter", c.store.Stats().Keys, 500)
		pass(2 * time.Hour)
		equal(t, "afterwards", c.store.Stats(), weir.MemoryStats{})
	})
}

func TestCapEvictsOnlyWhatCanGo(t *testing.T) {
	eachRate(t, func(t *testing.T, a weir.Algorithm) {
		limit := weir.Limit{Algorithm: a, Count: 10, Per: time.Hour}
		c := newCapped(t, limit)
		allow(t, c.Limiter, "spent", 10)
		allow(t, c.Limiter, "nearly spent", 9)
		_, held, _ := c.Reserve(t.Context(), "held", 1)
		_, debt, _ := c.Reserve(t.Context(), "in debt", 1)
		_, _ = debt.Settle(t.Context(), 50)
		limit.Lockout = time.Hour
		locking, _ := c.With(limit)
		allow(t, locking, "locked", 1)
		allow(t, locking, "locked", 10)

		allowed, degraded := c.flood(40_000, 1)
		equal(t, "new keys allowed, degraded", [2]int{allowed, degraded}, [2]int{40_000, 0})
		equal(t, "evictions are counted", c.store.Stats().Evictions, 40_005-c.store.Stats().Keys)
		for key, want := range map[string]int64{"spent": 0, "nearly spent": 1, "in debt": 0, "locked": 0} {
			equal(t, "remaining for "+key, allow(t, locking, key, 0).Remaining, want)
		}
		settled, _ := held.Settle(t.Context(), 0)
		equal(t, "the reservation survived", settled, true)
	})
}

func TestFullOfSpentKeysOverflows(t *testing.T) {
	eachRate(t, func(t *testing.T, a weir.Algorithm) {
		c := newCapped(t, weir.Limit{Algorithm: a, Count: 1, Per: time.Hour})
		allowed, degraded := c.flood(12_000, 1)
		stats := c.store.Stats()
		equal(t, "allowed", int64(allowed), stats.Keys)
		equal(t, "degraded", int64(degraded), stats.Overflows)
		equal(t, "overflowed without evicting", stats.Overflows > 0 && stats.Evictions == 0, true)
		equal(t, "the first key", allow(t, c.Limiter, "1", 1).Allowed, false)
		c.clock.Add(2 * time.Hour)
		_, degraded = c.flood(500, 1)
		equal(t, "degraded once there is room", degraded, 0)
	})
}

func TestOneKeyCannotOutgrowTheCap(t *testing.T) {
	c := newCapped(t, weir.Limit{Algorithm: weir.SlidingLog, Count: 50_000, Per: time.Hour})
	admitted, d := 0, weir.Decision{}
	for range 60_000 {
		c.clock.Add(time.Microsecond)
		if next := allow(t, c.Limiter, "k", 1); next.Allowed {
			admitted, d = admitted+1, next
		}
	}
	equal(t, "admitted", admitted, 50_000)
	equal(t, "degraded", d.Degraded, true)
	c.flood(0, 0)

	c = newCapped(t, weir.Limit{Algorithm: weir.Concurrency, Count: 50_000})
	var err error
	for i := 0; i < 50_000 && err == nil; i++ {
		_, _, err = c.Reserve(t.Context(), "k", 1)
	}
	equal(t, "overloaded", errors.Is(err, weir.ErrOverloaded), true)
	c.flood(0, 0)
}

func TestMoreLimitsThanASlotCanName(t *testing.T) {
	l := newLimiter(t, weir.Limit{Count: 1, Per: weir.MaxPeriod})
	for i := range int64(70_000) {
		raised, _ := l.With(weir.Limit{Count: i + 1, Per: weir.MaxPeriod})
		if d := allow(t, raised, "k", 1); !d.Allowed || d.Remaining != 0 {
			t.Fatalf("limit %d: %+v", i+1, d)
		}
	}
}
