//go:build unix

package redisstore_test

import (
	"context"
	"errors"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

func TestLimitingGoesOn(t *testing.T) {
	command := func(args ...any) func(*testing.T, *testbed.Redis) {
		return func(t *testing.T, r *testbed.Redis) { check(t, r.Client(t).Do(t.Context(), args...).Err()) }
	}
	signal := func(sig syscall.Signal) func(*testing.T, *testbed.Redis) {
		return func(_ *testing.T, r *testbed.Redis) { r.Signal(sig) }
	}
	_, unusedPort, _ := net.SplitHostPort(testbed.FreeAddr(t))
	for name, fault := range map[string]struct {
		begin, end func(*testing.T, *testbed.Redis)
	}{
		"killed, restarted empty": {func(_ *testing.T, r *testbed.Redis) { r.Kill() }, func(t *testing.T, r *testbed.Redis) { r.Restart(t) }},
		"frozen":                  {signal(syscall.SIGSTOP), signal(syscall.SIGCONT)},
		"out of memory":           {command("config", "set", "maxmemory", "1"), command("config", "set", "maxmemory", "0")},
		"demoted":                 {command("replicaof", "127.0.0.1", unusedPort), command("replicaof", "no", "one")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := testbed.StartRedis(t)
			var log logBuffer
			s := redisstore.New(r.Client(t), brisk, log.option())
			var limiters []*weir.Limiter
			for _, limit := range sharedLimits {
				limiters = append(limiters, newLimiter(t, "l", limit, s))
				equal(t, "admitted before", admitted(t, limiters[len(limiters)-1], "k", 60, false), 60)
			}
			login := newLimiter(t, "login", weir.Limit{Count: 1, Per: time.Minute, Lockout: time.Hour}, s)
			equal(t, "logins", admitted(t, login, "k", 2, false), 1)

			fault.begin(t, r)
			for _, l := range limiters {
				equal(t, "admitted in the outage by "+l.Limit().Algorithm.String(), admitted(t, l, "k", 60, true), 40)
			}
			d := allow(t, login, "k")
			equal(t, "still locked out", d.LockedOut && d.RetryAfter > 50*time.Minute, true)

			fault.end(t, r)
			recovered(t, s)
			equal(t, "admitted afterwards", admitted(t, limiters[0], "new", 110, false), 100)
			equal(t, "lines about going down", log.count("is down"), 1)
			testbed.Eventually(t, "the line about coming back", func() bool { return log.count("is back") == 1 })
		})
	}
}

// opaque hides what kind of client it is.
type opaque struct{ redis.UniversalClient }

// These clients never time out by themselves and Redis stays frozen, so a call
// that returns at all was ended by the store.
func TestNoCallWaitsForAFrozenRedis(t *testing.T) {
	for name, wrap := range map[string]func(*redis.Client) redis.UniversalClient{
		"plain":   func(c *redis.Client) redis.UniversalClient { return c },
		"wrapped": func(c *redis.Client) redis.UniversalClient { return opaque{c} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := testbed.StartRedis(t)
			client := redis.NewClient(&redis.Options{Addr: r.Addr, ReadTimeout: -1})
			defer client.Close()
			r.Signal(syscall.SIGSTOP)

			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			defer cancel()
			d, err := newLimiter(t, "l", quota(10), redisstore.New(wrap(client), redisstore.WithTimeout(time.Hour))).Allow(ctx, "k")
			if d.Allowed || !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("with a deadline: %+v, %v", d, err)
			}

			l := newLimiter(t, "l", quota(10), redisstore.New(wrap(client), brisk))
			var wg sync.WaitGroup
			for range 300 {
				wg.Go(func() {
					if d, err := l.Allow(t.Context(), "k"); err != nil || !d.Degraded {
						t.Errorf("%+v, %v", d, err)
					}
				})
			}
			wg.Wait()
			equal(t, "remaining", peek(t, l, "k").Remaining, 0)
		})
	}
}

func TestOtherFallbacks(t *testing.T) {
	url := "redis://" + testbed.FreeAddr(t)
	allowing := newLimiter(t, "l", quota(1), open(t, url, brisk, redisstore.WithFallback(redisstore.Allow)))
	equal(t, "admitted", admitted(t, allowing, "k", 5, true), 5)
	if err := allowing.Reset(t.Context(), "k"); !errors.Is(err, weir.ErrUnavailable) {
		t.Fatalf("a reset that Redis never saw: %v", err)
	}

	denying := newLimiter(t, "l", quota(1), open(t, url, brisk, redisstore.WithFallback(redisstore.Deny)))
	if d, err := denying.Allow(t.Context(), "k"); d.Allowed || !errors.Is(err, weir.ErrUnavailable) {
		t.Fatalf("%+v, %v", d, err)
	}
	inMemory := newLimiter(t, "m", quota(1), weir.NewMemoryStore(0))
	for _, checks := range [][]weir.Check{{{Limiter: denying, Shadow: true}}, {{Limiter: denying, Shadow: true}, {Limiter: inMemory}}} {
		if d, err := weir.AllowAll(t.Context(), checks); !d.Allowed || err != nil {
			t.Fatalf("a shadow denied: %+v, %v", d, err)
		}
	}
}

func TestFlappingRenewsNothing(t *testing.T) {
	link := newRelay(t, testbed.StartRedis(t).Addr)
	s := open(t, "redis://"+link.addr, patient)
	l := newLimiter(t, "l", quota(20), s)
	inOutages := 0
	for range 3 {
		equal(t, "admitted by Redis", admitted(t, l, "k", 1, false), 1)
		link.cut.Store(true)
		inOutages += admitted(t, l, "k", 30, true)
		link.cut.Store(false)
		recovered(t, s)
	}
	equal(t, "admitted in three outages", inOutages, 19)
}

func TestReceiptsAcrossAnOutage(t *testing.T) {
	link := newRelay(t, testbed.StartRedis(t).Addr)
	s := open(t, "redis://"+link.addr, patient)
	l := newLimiter(t, "l", quota(10), s)
	_, before, err := l.Reserve(t.Context(), "k", 4)
	check(t, err)
	link.cut.Store(true)
	if _, err := before.Settle(t.Context(), 1); !errors.Is(err, weir.ErrUnavailable) {
		t.Fatalf("settling in the outage: %v", err)
	}
	_, during, err := l.Reserve(t.Context(), "k", 6)
	check(t, err)
	link.cut.Store(false)
	recovered(t, s)
	for _, receipt := range []weir.Receipt{before, during} {
		settled, err := receipt.Settle(t.Context(), 1)
		check(t, err)
		equal(t, "settled", settled, true)
	}
	equal(t, "remaining in Redis", peek(t, l, "k").Remaining, 9)
}

func TestLeasesThatEndInAnOutageAreFreed(t *testing.T) {
	link := newRelay(t, testbed.StartRedis(t).Addr)
	s := open(t, "redis://"+link.addr, patient)
	l := newLimiter(t, "l", weir.Limit{Algorithm: weir.Concurrency, Count: 3, Per: time.Hour}, s)
	var leases [3]weir.Receipt
	for i := range leases {
		var err error
		_, leases[i], err = l.Reserve(t.Context(), "k", 1)
		check(t, err)
	}
	link.cut.Store(true)
	for _, lease := range leases[:2] {
		for range 2 { // as a caller tries again
			if _, err := lease.Settle(t.Context(), 0); !errors.Is(err, weir.ErrUnavailable) {
				t.Fatalf("settling in the outage: %v", err)
			}
		}
		equal(t, "admitted in its place", admitted(t, l, "k", 3, true), 1)
	}
	link.cut.Store(false)
	recovered(t, s)
	testbed.Eventually(t, "Redis to hear of the two", func() bool { return peek(t, l, "k").Remaining == 2 })
}

func TestLostReplyIsNotSentAgain(t *testing.T) {
	link := newRelay(t, testbed.StartRedis(t).Addr)
	client := redis.NewClient(&redis.Options{Addr: link.addr}) // retries three times
	defer client.Close()
	s := redisstore.New(client, patient)
	l := newLimiter(t, "l", quota(10), s)
	equal(t, "admitted", admitted(t, l, "k", 5, false), 5)

	link.loseReply.Store(true)
	equal(t, "admitted without a reply", admitted(t, l, "k", 1, true), 1)
	recovered(t, s)
	equal(t, "remaining", peek(t, l, "k").Remaining, 4)

	link.loseReply.Store(true)
	_, err := l.Refund(t.Context(), "k", 2)
	check(t, err)
	recovered(t, s)
	equal(t, "remaining after a refund", peek(t, l, "k").Remaining, 6)
}

func TestScriptsFlushed(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	l := newLimiter(t, "l", quota(10), redisstore.New(client, patient))
	allow(t, l, "k")
	check(t, client.ScriptFlush(t.Context()).Err())
	equal(t, "admitted", admitted(t, l, "k", 20, false), 9)
}
