package httplimit_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/testbed"
)

// expectHeaders checks lines of "Name: value". An empty value means absent.
func expectHeaders(t *testing.T, w *httptest.ResponseRecorder, lines ...string) {
	t.Helper()
	for _, line := range lines {
		name, want, _ := strings.Cut(line, ": ")
		if got := strings.Join(w.Header().Values(name), "\n"); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func resetIn(seconds int64) string {
	return fmt.Sprint("X-RateLimit-Reset: ", testbed.Epoch.Unix()+seconds)
}

func TestHeadersAndBody(t *testing.T) {
	h := httplimit.Middleware(newLimiter(t, "default", hourly(3)))(hello)
	expectHeaders(t, expect(t, h, get("/"), 200, 200),
		`RateLimit-Policy: "default";q=3;w=3600`, `RateLimit: "default";r=1;t=1200`,
		"X-RateLimit-Limit: 3", "X-RateLimit-Remaining: 1", resetIn(2400), "Retry-After: ")

	w := expect(t, h, get("/"), 200, 429)
	expectHeaders(t, w, `RateLimit: "default";r=0;t=1200`, "X-RateLimit-Remaining: 0", resetIn(3600),
		"Retry-After: 1200", "Content-Type: application/problem+json")
	const want = `{"type":"https://iana.org/assignments/http-problem-types#quota-exceeded","title":"Too Many Requests",` +
		`"status":429,"detail":"Try again in 1200 s.","violated-policies":["default"]}` + "\n"
	if w.Body.String() != want {
		t.Errorf("body: %s", w.Body)
	}
}

func TestPolicyHeader(t *testing.T) {
	for want, limit := range map[string]weir.Limit{
		`q=5`:                          {Count: 5, Per: 1500 * time.Millisecond},
		`q=6`:                          {Algorithm: weir.FixedWindow, Count: 6, Calendar: weir.Month},
		`q=5;w=1`:                      {Count: 5, Per: time.Second, Burst: 20},
		`q=5;w=86400`:                  {Algorithm: weir.FixedWindow, Count: 5, Calendar: weir.Day},
		`q=5;w=604800`:                 {Algorithm: weir.FixedWindow, Count: 5, Calendar: weir.Week},
		`q=5;qu="concurrent-requests"`: {Algorithm: weir.Concurrency, Count: 5},
	} {
		h := httplimit.Middleware(newLimiter(t, "l", limit))(hello)
		expectHeaders(t, expect(t, h, get("/"), 200), `RateLimit-Policy: "l";`+want)
	}
}

func TestWaitsAreRoundedUp(t *testing.T) {
	for wait, want := range map[time.Duration]int64{200 * time.Millisecond: 1, 2 * time.Second: 2, 2001 * time.Millisecond: 3} {
		h := httplimit.Middleware(newLimiter(t, "l", weir.Limit{Count: 1, Per: wait}))(hello)
		expectHeaders(t, expect(t, h, get("/"), 200, 429), fmt.Sprint("Retry-After: ", want), resetIn(want))
	}
}

func TestRetryAfterIsTrue(t *testing.T) {
	for algorithm, wait := range map[weir.Algorithm]time.Duration{weir.FixedWindow: 40, weir.SlidingLog: 40, weir.SlidingWindow: 46} {
		var clock testbed.Clock
		h := httplimit.Middleware(newLimiter(t, "l", weir.Limit{Algorithm: algorithm, Count: 10, Per: time.Minute}, weir.WithClock(clock.Now)))(hello)
		for range 10 {
			expect(t, h, get("/"), 200)
			clock.Add(2 * time.Second)
		}
		expectHeaders(t, expect(t, h, get("/"), 429), fmt.Sprintf("Retry-After: %d", wait))
		clock.Add((wait - 1) * time.Second)
		expect(t, h, get("/"), 429)
		clock.Add(time.Second)
		expect(t, h, get("/"), 200)
	}
}

func TestHeadersNameTheLimitThatBinds(t *testing.T) {
	var clock testbed.Clock
	minute := newLimiter(t, "minute", weir.Limit{Algorithm: weir.FixedWindow, Count: 2, Per: time.Minute}, weir.WithClock(clock.Now))
	hour := newLimiter(t, "hour", weir.Limit{Algorithm: weir.FixedWindow, Count: 3, Per: time.Hour}, weir.WithClock(clock.Now))
	h := httplimit.Middleware(minute, httplimit.And(hour))(hello)
	expectHeaders(t, expect(t, h, get("/"), 200, 200),
		`RateLimit-Policy: "minute";q=2;w=60, "hour";q=3;w=3600`, `RateLimit: "minute";r=0;t=60`, "X-RateLimit-Limit: 2")
	clock.Add(time.Minute)
	w := expect(t, h, get("/"), 200, 429)
	expectHeaders(t, w, `RateLimit: "hour";r=0;t=3540`, "X-RateLimit-Limit: 3", resetIn(3600), "Retry-After: 3540")
	if !strings.Contains(w.Body.String(), `"violated-policies":["hour"]`) {
		t.Errorf("body: %s", w.Body)
	}
}

func TestTwoDenialsGiveTheLongerWait(t *testing.T) {
	h := httplimit.Middleware(newLimiter(t, "second", weir.Limit{Count: 1, Per: time.Second}), httplimit.And(newLimiter(t, "hour", hourly(1))))(hello)
	w := expect(t, h, get("/"), 200, 429)
	expectHeaders(t, w, `RateLimit: "hour";r=0;t=3600`, "Retry-After: 3600")
	if !strings.Contains(w.Body.String(), `"violated-policies":["second","hour"]`) {
		t.Errorf("body: %s", w.Body)
	}
}

func TestStackedMiddleware(t *testing.T) {
	outer, inner := newLimiter(t, "outer", hourly(4)), newLimiter(t, "inner", hourly(2))
	h := httplimit.Middleware(outer)(httplimit.Middleware(inner, httplimit.KeyBy(user))(hello))
	const both = `RateLimit-Policy: "outer";q=4;w=3600, "inner";q=2;w=3600`
	expectHeaders(t, expect(t, h, get("/", "User: alice"), 200), both, `RateLimit: "inner";r=1;t=1800`, "X-RateLimit-Limit: 2")
	expectHeaders(t, expect(t, h, get("/", "User: alice"), 200, 429), both, `RateLimit: "inner";r=0;t=1800`, "Retry-After: 1800")
	expectHeaders(t, expect(t, h, get("/", "User: bob"), 200), both, `RateLimit: "outer";r=0;t=900`, "X-RateLimit-Limit: 4", "Retry-After: ")
	expectHeaders(t, expect(t, h, get("/", "User: bob"), 429), `RateLimit-Policy: "outer";q=4;w=3600`, "Retry-After: 900")
}

func TestAddingToOneHeaderLeavesTheOthers(t *testing.T) {
	w := expect(t, httplimit.Middleware(newLimiter(t, "l", hourly(3)))(hello), get("/"), 200)
	w.Header().Add("X-RateLimit-Limit", "99")
	expectHeaders(t, w, "X-RateLimit-Remaining: 2")
}
