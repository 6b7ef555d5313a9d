package main

import (
	"context"
	"sync"
	"time"

	"github.com/go-chi/httprate"
	"github.com/sethvargo/go-limiter"
	"github.com/sethvargo/go-limiter/memorystore"
	"github.com/throttled/throttled/v2"
	"github.com/throttled/throttled/v2/store/memstore"
	ulule "github.com/ulule/limiter/v3"
	ululememory "github.com/ulule/limiter/v3/drivers/store/memory"
	"golang.org/x/time/rate"

	"github.com/weir/weir"
)

var ctx = context.Background()

// Everyone gets a day's quota that either never runs out or is one request, so
// no key is refilled or forgotten during a turn.
const (
	plenty = 100_000_000
	day    = 24 * time.Hour
)

func quota(allowed bool) int {
	if allowed {
		return plenty
	}
	return 1
}

// maker builds a fresh limiter, whose cleanup it leaves with the bed.
type maker struct {
	name string
	make func(b *bed, count int) decider
}

func weirLimit(a weir.Algorithm, count int) weir.Limit {
	if a == weir.TokenBucket {
		return weir.Limit{Count: min(int64(count), 1000), Per: day, Burst: int64(count)}
	}
	return weir.Limit{Algorithm: a, Count: int64(count), Per: day}
}

func verdict(d *weir.Decision, err error) bool {
	if must(err); d.Degraded {
		panic("Weir fell back")
	}
	return d.Allowed
}

func allow(l *weir.Limiter) decider {
	return func(key string) bool {
		d, err := l.Allow(ctx, key)
		return verdict(&d, err)
	}
}

func weirWith(a weir.Algorithm, opts ...weir.Option) maker {
	return maker{"Weir", func(_ *bed, count int) decider {
		return allow(made(weir.New("api", weirLimit(a, count), opts...)))
	}}
}

// weirThree limits by user, by endpoint and in total.
func weirThree(opts ...weir.Option) maker {
	return maker{"Weir", func(_ *bed, count int) decider {
		limit := weirLimit(weir.TokenBucket, count)
		a, b, c := made(weir.New("user", limit, opts...)), made(weir.New("endpoint", limit, opts...)), made(weir.New("all", limit, opts...))
		return func(key string) bool {
			d, err := weir.AllowAll(ctx, []weir.Check{{Limiter: a, Key: key}, {Limiter: b, Key: endpoint(key)}, {Limiter: c, Key: "global"}})
			return verdict(&d, err)
		}
	}}
}

var endpoints = [...]string{"/", "/search", "/items", "/cart", "/login", "/orders", "/profile", "/export"}

func endpoint(key string) string { return endpoints[key[len(key)-1]%8] }

// three is a peer's way to check three limits: three calls.
func (m maker) three() maker {
	return maker{m.name, func(b *bed, count int) decider {
		byUser, byEndpoint, global := m.make(b, count), m.make(b, count), m.make(b, count)
		return func(key string) bool { return byUser(key) && byEndpoint(endpoint(key)) && global("global") }
	}}
}

func sethvargoStore(b *bed, count int) limiter.Store {
	s := made(memorystore.New(&memorystore.Config{Tokens: uint64(count), Interval: day}))
	b.Cleanup(func() { must(s.Close(ctx)) })
	return s
}

func ululeDecider(s ulule.Store, count int) decider {
	l := ulule.New(s, ulule.Rate{Period: day, Limit: int64(count)})
	return func(key string) bool { return !made(l.Get(ctx, key)).Reached }
}

var (
	sethvargo = maker{"sethvargo", func(b *bed, count int) decider {
		s := sethvargoStore(b, count)
		return func(key string) bool {
			_, _, _, ok, err := s.Take(ctx, key)
			must(err)
			return ok
		}
	}}
	xTimeRate = maker{"x/time/rate", func(_ *bed, count int) decider {
		var limiters sync.Map
		return func(key string) bool {
			l, ok := limiters.Load(key)
			if !ok {
				l, _ = limiters.LoadOrStore(key, rate.NewLimiter(rate.Every(day), count))
			}
			return l.(*rate.Limiter).Allow()
		}
	}}
	throttledGCRA = maker{"throttled", func(_ *bed, count int) decider {
		l := made(throttled.NewGCRARateLimiterCtx(made(memstore.NewCtx(0)),
			throttled.RateQuota{MaxRate: throttled.PerDay(min(count, 10_000)), MaxBurst: count - 1}))
		l.SetMaxCASAttemptsLimit(1 << 20)
		return func(key string) bool {
			limited, _, err := l.RateLimitCtx(ctx, key, 1)
			must(err)
			return !limited
		}
	}}
	ululeMemory = maker{"ulule", func(_ *bed, count int) decider { return ululeDecider(ululememory.NewStore(), count) }}
	// httprate decides only on an HTTP request. This is the same work without
	// the headers: its counter, read and then raised under one lock.
	httprateCounter = maker{"httprate", func(_ *bed, count int) decider {
		var mu sync.Mutex
		c := httprate.NewLocalLimitCounter(day)
		return func(key string) bool {
			now := time.Now().UTC()
			window := now.Truncate(day)
			mu.Lock()
			defer mu.Unlock()
			current, previous, err := c.Get(key, window, window.Add(-day))
			must(err)
			ok := float64(previous)*float64(day-now.Sub(window))/float64(day)+float64(current) < float64(count)
			if ok {
				must(c.Increment(key, window))
			}
			return ok
		}
	}}
)
