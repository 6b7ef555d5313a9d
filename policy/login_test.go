package policy

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/txn"
	"github.com/weir/weir/redisstore"
)

func eachStore(t *testing.T, test func(t *testing.T, store weir.Store)) {
	t.Run("memory", func(t *testing.T) { test(t, weir.NewMemoryStore(0)) })
	t.Run("redis", func(t *testing.T) {
		test(t, redisstore.New(testbed.StartRedis(t).Client(t), redisstore.WithTimeout(time.Minute)))
	})
}

const logins = `
rules:
  - &login
    name: by-address
    match: {method: POST, path: /login}
    limit: 10/15m
    algorithm: sliding_log
    count_status: 401
    lockout: 1h
  - {<<: *login, name: by-account, key: form:user, limit: 5/15m}`

func login(user, password string, client int) *http.Request {
	return newRequest("POST /login", "Content-Type: application/x-www-form-urlencoded",
		"Body: user="+user+"&password="+password, fmt.Sprintf("Peer: 203.0.113.%d:1", client))
}

var checkPassword = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("password") != "right" {
		w.WriteHeader(http.StatusUnauthorized)
	}
})

// atOnce200 sends 200 requests, and answers none until all are decided. It
// returns how many reached the application.
func atOnce200(p *Policy, attempt func(i int) *http.Request) int64 {
	var (
		reached       atomic.Int64
		decided, done sync.WaitGroup
	)
	h := p.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reached.Add(1)
		decided.Done()
		decided.Wait()
		checkPassword(w, r)
	}))
	decided.Add(200)
	for i := range 200 {
		done.Go(func() {
			if code := serve(h, attempt(i)).Code; code != http.StatusOK && code != http.StatusUnauthorized {
				decided.Done()
			}
		})
	}
	done.Wait()
	return reached.Load()
}

func TestParallelLogins(t *testing.T) {
	eachStore(t, func(t *testing.T, store weir.Store) {
		var clock testbed.Clock
		p := parse(t, logins, WithStore(store), WithClock(clock.Now))
		status := func(r *http.Request) int { return serve(p.Middleware(checkPassword), r).Code }

		equal(t, "right ones at once", atOnce200(p, func(int) *http.Request { return login("carol", "right", 250) }), 5)
		for range 20 {
			equal(t, "a right one after them", status(login("carol", "right", 250)), http.StatusOK)
		}
		equal(t, "guesses at one account", atOnce200(p, func(i int) *http.Request { return login("alice", "wrong", i) }), 5)
		equal(t, "guesses from one address", atOnce200(p, func(i int) *http.Request { return login(fmt.Sprint(i), "wrong", 251) }), 10)

		equal(t, "the denial that locks", status(login("ALICE", "right", 252)), http.StatusTooManyRequests)
		clock.Add(59 * time.Minute)
		equal(t, "locked out", status(login("alice", "right", 252)), http.StatusTooManyRequests)
		equal(t, "another account", status(login("bob", "right", 252)), http.StatusOK)
		clock.Add(time.Minute)
		equal(t, "after the lockout", status(login("alice", "right", 252)), http.StatusOK)
	})
}

func TestAbandonedLoginStaysCharged(t *testing.T) {
	p := parse(t, logins)
	for range 5 {
		ctx, hangUp := context.WithCancel(t.Context())
		serve(p.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hangUp() })), login("alice", "wrong", 1).WithContext(ctx))
		hangUp()
	}
	equal(t, "status", serve(p.Middleware(checkPassword), login("alice", "right", 1)).Code, http.StatusTooManyRequests)
}

func TestLeases(t *testing.T) {
	eachStore(t, func(t *testing.T, store weir.Store) {
		var clock testbed.Clock
		p := load(t, "limit: 1, algorithm: concurrency", WithStore(store), WithClock(clock.Now))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for _, end := range []struct {
			how string
			do  func()
		}{
			{"returns", func() {}},
			{"panics", func() { panic(http.ErrAbortHandler) }},
			{"spans a reload", func() { must(t, reload(t, p, "limit: 1 at once")) }},
			{"is cancelled", cancel},
		} {
			during := -1
			func() {
				defer func() { _ = recover() }()
				serve(p.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
					during = passes(p, 1, "GET /")
					end.do()
				})), newRequest("GET /").WithContext(ctx))
			}()
			equal(t, "during a request that "+end.how, during, 0)
			equal(t, "after a request that "+end.how, passes(p, 2, "GET /"), 2)
		}

		// A holder that has died neither renews nor releases.
		_, err := weir.AllowAll(t.Context(), []weir.Check{p.Rule("r").Check("192.0.2.1", "")})
		must(t, err)
		clock.Add(29 * time.Second)
		equal(t, "before the lease lapses", passes(p, 1, "GET /"), 0)
		clock.Add(time.Second)
		equal(t, "after it lapses", passes(p, 1, "GET /"), 1)
	})
}

// renewals counts those that a store has made.
type renewals struct {
	weir.Store
	count atomic.Int64
}

func (s *renewals) Do(ctx context.Context, op txn.Op, entries []txn.Entry) error {
	if op == txn.Renew {
		defer s.count.Add(1)
	}
	return s.Store.Do(ctx, op, entries)
}

func TestLeaseIsRenewed(t *testing.T) {
	eachStore(t, func(t *testing.T, store weir.Store) {
		var clock testbed.Clock
		renewed := &renewals{Store: store}
		p := parse(t, oneRule("limit: 1/90ms, algorithm: concurrency"), WithStore(renewed), WithClock(clock.Now))
		during := -1
		serve(p.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			// Each step is within the lease's life, and together they are beyond it.
			for range 3 {
				clock.Add(60 * time.Millisecond)
				// The first renewal may have read the clock before it moved.
				for want, start := renewed.count.Load()+2, time.Now(); renewed.count.Load() < want; time.Sleep(time.Millisecond) {
					if time.Since(start) > 10*time.Second {
						t.Fatal("the lease is not renewed")
					}
				}
			}
			during = passes(p, 1, "GET /")
		})), newRequest("GET /"))
		equal(t, "passed beside a long request", during, 0)
	})
}
