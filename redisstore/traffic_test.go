package redisstore_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

func TestThreeLimitsTakeOneRoundTrip(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	s := redisstore.New(client, patient)
	var checks []weir.Check
	for i, limit := range sharedLimits[:3] {
		checks = append(checks, weir.Check{Limiter: newLimiter(t, "l", limit, s), Key: fmt.Sprint(i)})
	}
	for range 10 {
		_, err := weir.AllowAll(t.Context(), checks)
		check(t, err)
	}
	equal(t, "script runs", scriptRuns(t, client), 10)
}

func TestFloodStaysLocal(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	s := redisstore.New(client, patient)
	for _, limit := range sharedLimits[:4] {
		limit.Count = 1
		checks := []weir.Check{{Limiter: newLimiter(t, "user", limit, s), Key: "k"}, {Limiter: newLimiter(t, "all", quota(1000), s)}}
		before, started := scriptRuns(t, client), time.Now()
		for i := range 2000 {
			d, err := weir.AllowAll(t.Context(), checks)
			check(t, err)
			equal(t, "allowed", d.Allowed, i == 0)
		}
		if runs := scriptRuns(t, client) - before; runs > 3+2*int(time.Since(started).Seconds()) {
			t.Errorf("%s: %d script runs", limit.Algorithm, runs)
		}
	}
}

func TestRememberedDenialEnds(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	var clock testbed.Clock
	limiter := func() *weir.Limiter {
		return newLimiter(t, "l", quota(1), redisstore.New(client, patient), weir.WithClock(clock.Now))
	}
	here, elsewhere := limiter(), limiter()

	equal(t, "admitted", admitted(t, here, "k", 3, false), 1)
	check(t, here.Reset(t.Context(), "k"))
	equal(t, "admitted after a local reset", admitted(t, here, "k", 3, false), 1)

	check(t, elsewhere.Reset(t.Context(), "k"))
	clock.Add(time.Second)
	equal(t, "admitted a second after another's reset", admitted(t, here, "k", 3, false), 1)

	check(t, elsewhere.Reset(t.Context(), "k"))
	testbed.Eventually(t, "the reset to show on a clock that stands still", func() bool { return allow(t, here, "k").Allowed })

	_, receipt, err := elsewhere.Reserve(t.Context(), "reserved", 1)
	check(t, err)
	equal(t, "admitted beside a reservation", admitted(t, here, "reserved", 2, false), 0)
	_, err = receipt.Settle(t.Context(), 0)
	check(t, err)
	equal(t, "admitted at once after its refund", admitted(t, here, "reserved", 1, false), 1)
}

func TestLogWorkDoesNotGrowWithItsLength(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	var clock testbed.Clock
	l := newLimiter(t, "l", weir.Limit{Algorithm: weir.SlidingLog, Count: 2000, Per: 2 * time.Second},
		redisstore.New(client, patient), weir.WithClock(clock.Now))
	for i := range 2100 {
		clock.Add(time.Millisecond)
		if i == 2000 {
			equal(t, "reads while nothing expires", calls(t, client, "lrange"), 0)
		}
		equal(t, "allowed", allow(t, l, "k").Allowed, true)
	}
	equal(t, "reads for 100 expiries", calls(t, client, "lrange"), 100)
}

func TestCancelledCallerHarmsNobody(t *testing.T) {
	r := testbed.StartRedis(t)
	link := newRelay(t, r.Addr)
	s := open(t, "redis://"+link.addr, patient)
	l := newLimiter(t, "l", weir.Limit{Algorithm: weir.Concurrency, Count: 100, Per: time.Hour}, s)
	allow(t, l, "warm")

	release := link.holdReplies()
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience/2)
	var staying, leaving sync.WaitGroup
	for range 20 {
		leaving.Go(func() {
			if d, err := l.Allow(ctx, "k"); d.Allowed || !errors.Is(err, context.Canceled) {
				t.Errorf("cancelled: %+v, %v", d, err)
			}
		})
	}
	client := r.Client(t)
	testbed.Eventually(t, "a lease to be taken", func() bool { return client.Exists(t.Context(), "weir:1:{k}:l:c1h").Val() == 1 })
	for range 20 {
		staying.Go(func() {
			if d, err := l.Allow(t.Context(), "k"); !d.Allowed || d.Degraded || err != nil {
				t.Errorf("not cancelled: %+v, %v", d, err)
			}
		})
	}
	cancel()
	leaving.Wait()
	release()
	staying.Wait()
	testbed.Eventually(t, "the abandoned leases to come back", func() bool { return peek(t, l, "k").Remaining == 80 })
}

func TestOverloadIsNoWayAround(t *testing.T) {
	link := newRelay(t, testbed.StartRedis(t).Addr)
	s := open(t, "redis://"+link.addr, redisstore.WithTimeout(4*time.Second))
	l := newLimiter(t, "l", quota(1000), s)
	allow(t, l, "warm")
	link.delay.Store(int64(400 * time.Millisecond))

	// Each call fills a batch, and Redis can answer twenty of those a second.
	var (
		passed, overloaded atomic.Int64
		wg                 sync.WaitGroup
	)
	for i := range 200 {
		wg.Go(func() {
			checks := []weir.Check{{Limiter: l, Key: "k", Cost: 100}}
			for j := range 127 {
				checks = append(checks, weir.Check{Limiter: l, Key: fmt.Sprint(i, "-", j)})
			}
			switch d, err := weir.AllowAll(t.Context(), checks); {
			case errors.Is(err, weir.ErrOverloaded):
				overloaded.Add(1)
			case err != nil || d.Degraded:
				t.Errorf("%+v, %v", d, err)
			case d.Allowed:
				passed.Add(1)
			}
		})
	}
	wg.Wait()
	equal(t, "admitted", passed.Load(), 10)
	equal(t, "some were refused", overloaded.Load() > 0, true)
	equal(t, "down", s.Stats().Down, false)
}
