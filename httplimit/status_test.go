package httplimit_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/testbed"
)

var loginLimit = weir.Limit{Algorithm: weir.SlidingLog, Count: 3, Per: 15 * time.Minute, Lockout: time.Hour}

var login = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/right" {
		w.WriteHeader(http.StatusUnauthorized)
	}
})

// sendRecovering is send as a server does it, which survives a panic.
func sendRecovering(h http.Handler, r *http.Request) (panicked any) {
	defer func() { panicked = recover() }()
	send(h, r)
	return nil
}

func TestOnlyFailuresCount(t *testing.T) {
	var clock testbed.Clock
	h := httplimit.Middleware(newLimiter(t, "login", loginLimit, weir.WithClock(clock.Now)), httplimit.CountStatus(401, 403))(login)
	expect(t, h, get("/wrong"), 401, 401)
	expect(t, h, get("/right"), 200, 200, 200, 200, 200)
	expectHeaders(t, expect(t, h, get("/wrong"), 401, 429), "Retry-After: 3600")
	clock.Add(59 * time.Minute)
	expectHeaders(t, expect(t, h, get("/right"), 429), "Retry-After: 60")
	clock.Add(time.Minute)
	expect(t, h, get("/right"), 200)
}

func TestWhichStatusIsSeen(t *testing.T) {
	const charged, refunded = 2, 3
	for _, c := range []struct {
		name   string
		handle func(w http.ResponseWriter, hangUp func())
		want   int64
	}{
		{"nothing written", func(http.ResponseWriter, func()) {}, refunded},
		{"another failure", func(w http.ResponseWriter, _ func()) { w.WriteHeader(http.StatusInternalServerError) }, refunded},
		{"a status too late", func(w http.ResponseWriter, _ func()) {
			_, _ = w.Write([]byte("welcome"))
			w.WriteHeader(http.StatusUnauthorized)
		}, refunded},
		{"early hints first", func(w http.ResponseWriter, _ func()) {
			w.WriteHeader(http.StatusEarlyHints)
			w.WriteHeader(http.StatusUnauthorized)
		}, charged},
		{"an empty copy first", func(w http.ResponseWriter, _ func()) {
			_, _ = io.Copy(w, io.LimitReader(strings.NewReader(""), 1))
			w.WriteHeader(http.StatusUnauthorized)
		}, charged},
		{"a panic", func(http.ResponseWriter, func()) { panic(http.ErrAbortHandler) }, charged},
		{"the client hangs up", func(_ http.ResponseWriter, hangUp func()) { hangUp() }, charged},
		{"an answer to nobody", func(w http.ResponseWriter, hangUp func()) {
			hangUp()
			w.WriteHeader(http.StatusBadGateway)
		}, charged},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := newLimiter(t, "login", loginLimit)
			ctx, hangUp := context.WithCancel(t.Context())
			defer hangUp()
			handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { c.handle(w, hangUp) })
			sendRecovering(httplimit.Middleware(l, httplimit.CountStatus(401))(handler), get("/").WithContext(ctx))
			expectRemaining(t, l, address, c.want)
		})
	}
}

func TestCountStatusBelongsToOneLimit(t *testing.T) {
	all, failures := newLimiter(t, "all", hourly(10)), newLimiter(t, "failures", hourly(10))
	h := httplimit.Middleware(newLimiter(t, "left-out", hourly(10)), httplimit.Shadow(), httplimit.Cost(func(*http.Request) int64 { return -1 }),
		httplimit.And(all),
		httplimit.And(failures, httplimit.CountStatus(401), httplimit.Cost(costOf)))(login)
	expect(t, h, get("/right?2"), 200, 200)
	expect(t, h, get("/wrong?4"), 401)
	expectRemaining(t, all, address, 7)
	expectRemaining(t, failures, address, 6)
}

func TestParallelLogins(t *testing.T) {
	for path, afterwards := range map[string]int{"/wrong": 429, "/right": 200} {
		synctest.Test(t, func(t *testing.T) {
			var reached atomic.Int64
			h := httplimit.Middleware(newLimiter(t, "login", loginLimit), httplimit.CountStatus(401))(
				http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					reached.Add(1)
					time.Sleep(time.Second)
					login(w, r)
				}))
			for range 200 {
				go send(h, get(path))
			}
			time.Sleep(2 * time.Second)
			if reached.Load() != loginLimit.Count {
				t.Errorf("%d requests for %s reached the application", reached.Load(), path)
			}
			expect(t, h, get("/right"), afterwards)
		})
	}
}
