package httplimit_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/testbed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var hello = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") })

// newLimiter returns a limiter whose clock stands still, unless opts give one.
func newLimiter(t testing.TB, name string, limit weir.Limit, opts ...weir.Option) *weir.Limiter {
	t.Helper()
	l, err := weir.New(name, limit, append([]weir.Option{weir.WithClock(new(testbed.Clock).Now)}, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func hourly(count int64) weir.Limit { return weir.Limit{Count: count, Per: time.Hour} }

// address is where a request comes from, unless it says otherwise.
const address = "192.0.2.1"

// get returns a request with headers given as "Name: value".
func get(target string, headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, target, nil)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	return r
}

func from(peer string, headers ...string) *http.Request {
	r := get("/", headers...)
	r.RemoteAddr = peer
	return r
}

func send(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

// expect sends r once for each status, and returns the last response.
func expect(t *testing.T, h http.Handler, r *http.Request, statuses ...int) (last *httptest.ResponseRecorder) {
	t.Helper()
	var got []int
	for range statuses {
		last = send(h, r)
		got = append(got, last.Code)
	}
	if !slices.Equal(got, statuses) {
		t.Errorf("%s %s from %s %v: got %v, want %v", r.Method, r.URL, r.RemoteAddr, r.Header, got, statuses)
	}
	return last
}

func expectRemaining(t *testing.T, l *weir.Limiter, key string, want int64) {
	t.Helper()
	if d, err := l.Peek(t.Context(), key); err != nil || d.Remaining != want {
		t.Errorf("%s has %d left for %q, want %d (%v)", l.Name(), d.Remaining, key, want, err)
	}
}

func user(r *http.Request) string { return r.Header.Get("User") }

func TestKeyByAddress(t *testing.T) {
	h := httplimit.Middleware(newLimiter(t, "l", hourly(1)))(hello)
	expect(t, h, from("192.0.2.1:1"), 200, 429)
	expect(t, h, from("192.0.2.1:2"), 429)
	expect(t, h, from("[::ffff:192.0.2.1]:1"), 429)
	expect(t, h, from("[::ffff:c000:201]:1"), 429)
	expect(t, h, from("[::ffff:192.0.2.2]:1"), 200)
	expect(t, h, from("192.0.2.1:1", "X-Forwarded-For: 203.0.113.1", "X-Real-IP: 203.0.113.1", "Forwarded: for=203.0.113.1"), 429)
	expect(t, h, from("[2001:db8::1]:1"), 200)
	expect(t, h, from("[2001:db8::2]:1"), 429)
	expect(t, h, from("[2001:db8:0:1::1]:1"), 200)
}

func TestTrustedProxies(t *testing.T) {
	h := httplimit.Middleware(newLimiter(t, "l", hourly(1)), httplimit.TrustedProxies("10.0.0.0/8"), httplimit.IPv6Prefix(48))(hello)
	expect(t, h, from("10.0.0.1:1", "X-Forwarded-For: 192.0.2.1"), 200)
	expect(t, h, from("10.0.0.2:1", "X-Forwarded-For: 203.0.113.1, 192.0.2.1"), 429)
	expect(t, h, from("192.0.2.1:1", "X-Forwarded-For: 203.0.113.2"), 429)
	expect(t, h, from("10.0.0.1:1", "X-Forwarded-For: [2001:db8::1]:1"), 200)
	expect(t, h, from("10.0.0.1:1", "X-Forwarded-For: 2001:db8:0:1::1"), 429)

	h = httplimit.Middleware(newLimiter(t, "l", hourly(1)), httplimit.TrustedProxies("10.0.0.1"), httplimit.ClientIPHeader("cf-connecting-ip"))(hello)
	expect(t, h, from("10.0.0.1:1", "CF-Connecting-IP: 192.0.2.1"), 200)
	expect(t, h, from("10.0.0.1:1", "CF-Connecting-IP: 192.0.2.1", "X-Forwarded-For: 203.0.113.1"), 429)
	expect(t, h, from("10.0.0.1:1", "CF-Connecting-IP: 192.0.2.2"), 200)
}

func TestKeyBy(t *testing.T) {
	l := newLimiter(t, "l", hourly(1))
	h := httplimit.Middleware(l, httplimit.KeyBy(user))(hello)
	expect(t, h, from("192.0.2.1:1", "User: alice"), 200)
	expect(t, h, from("192.0.2.2:1", "User: alice"), 429)
	expectRemaining(t, l, "alice", 0)

	// Nobody can spend an anonymous client's limit by choosing a name.
	expect(t, h, get("/", "User: "+address), 200)
	expect(t, h, get("/", "User: ip:"+address), 200)
	expect(t, h, get("/"), 200, 429)
	expectRemaining(t, l, "ip:"+address, 0)
	expect(t, h, from("192.0.2.2:1"), 200)
}

func TestKeyByHeader(t *testing.T) {
	l := newLimiter(t, "l", hourly(2))
	h := httplimit.Middleware(l, httplimit.KeyByHeader("x-api-key"))(hello)
	if w := expect(t, h, get("/", "X-API-Key: s3cret", "X-API-Key: other"), 400); strings.Contains(w.Body.String(), "s3cret") {
		t.Errorf("the error shows the key: %s", w.Body)
	}
	expect(t, h, get("/", "X-API-Key: s3cret", "X-API-Key: s3cret"), 200)
	expect(t, h, get("/", "X-API-Key: s3cret"), 200, 429)
	expectRemaining(t, l, weir.SecretKey("s3cret"), 0)
	expect(t, h, get("/", "X-API-Key: other"), 200)
	expect(t, h, get("/", "X-API-Key: "), 200)
	expect(t, h, get("/"), 200, 429)
}

func TestNoSpellingEscapesAnEndpoint(t *testing.T) {
	h := httplimit.Middleware(newLimiter(t, "l", hourly(1)), httplimit.KeyByEndpoint())(hello)
	expect(t, h, get("/search"), 200)
	for _, target := range []string{"/search?q=1", "/Search/", "/%73earch", "/a/../search", "/search;a=b", "http://example.org//search"} {
		expect(t, h, get(target), 429)
	}
	expect(t, h, httptest.NewRequest(http.MethodHead, "/search", nil), 429)
	expect(t, h, httptest.NewRequest(http.MethodPost, "/search", nil), 200)
	expect(t, h, get("/other"), 200)
}

func TestADenialSpendsNoOtherLimit(t *testing.T) {
	group, route := newLimiter(t, "group", hourly(10)), newLimiter(t, "route", hourly(3))
	h := httplimit.Middleware(group, httplimit.KeyGlobal(),
		httplimit.And(route, httplimit.When(func(r *http.Request) bool { return r.URL.Path == "/route" })))(hello)
	expect(t, h, get("/route"), 200, 200, 200, 429, 429, 429)
	expectRemaining(t, group, "global", 7)
	expect(t, h, get("/other"), 200)
	expectRemaining(t, group, "global", 6)
}

func TestManyLimits(t *testing.T) {
	var opts []httplimit.Option
	for i := range int64(9) {
		opts = append(opts, httplimit.And(newLimiter(t, strconv.FormatInt(i, 10), hourly(10-i))))
	}
	h := httplimit.Middleware(newLimiter(t, strings.Repeat("long", 100), hourly(99)), opts...)(hello)
	w := expect(t, h, get("/"), 200, 200, 429)
	expectHeaders(t, w, `RateLimit: "8";r=0;t=1800`)
	if policy := w.Header().Get("RateLimit-Policy"); strings.Count(policy, ";q=") != 10 {
		t.Errorf("policy: %s", policy)
	}
}

func costOf(r *http.Request) int64 {
	n, _ := strconv.ParseInt(r.URL.RawQuery, 10, 64)
	return n
}

func TestCost(t *testing.T) {
	h := httplimit.Middleware(newLimiter(t, "l", hourly(10)), httplimit.Cost(costOf))(hello)
	expect(t, h, get("/?8"), 200)
	expect(t, h, get("/?5"), 429)
	expect(t, h, get("/?-1"), 400)
	expect(t, h, get("/?0"), 200, 200, 200)
	expect(t, h, get("/?1"), 200, 200, 429)
	for _, never := range []string{"/?11", "/?9223372036854775807"} {
		w := expect(t, h, get(never), 429)
		if w.Header().Get("Retry-After") != "" || !strings.Contains(w.Body.String(), "costs more than the limit allows") {
			t.Errorf("%s: %v %s", never, w.Header(), w.Body)
		}
	}
}

func TestLimitByRequest(t *testing.T) {
	plans := map[string]weir.Limit{"free": hourly(1), "pro": hourly(3), "staff": {Unlimited: true}}
	h := httplimit.Middleware(newLimiter(t, "plan", hourly(1)),
		httplimit.Limit(func(r *http.Request) weir.Limit { return plans[r.URL.RawQuery] }))(hello)
	expect(t, h, get("/?free"), 200, 429)
	expectHeaders(t, expect(t, h, get("/?pro"), 200, 200, 429), `RateLimit-Policy: "plan";q=3;w=3600`)
	expectHeaders(t, expect(t, h, get("/?staff"), 200), "RateLimit-Policy: ", "X-RateLimit-Limit: ")
	expect(t, h, get("/?unknown"), 500)
}

func TestSkip(t *testing.T) {
	is := func(path string) func(*http.Request) bool {
		return func(r *http.Request) bool { return r.URL.Path == path }
	}
	h := httplimit.Middleware(newLimiter(t, "l", hourly(1)), httplimit.Skip(is("/a")), httplimit.Skip(is("/b")))(hello)
	expectHeaders(t, expect(t, h, get("/a"), 200, 200), "RateLimit: ")
	expect(t, h, get("/"), 200, 429)
	expect(t, h, get("/b"), 200)
}

func TestShadow(t *testing.T) {
	var verdicts []bool
	trial := newLimiter(t, "trial", hourly(1), weir.WithObserver(func(e weir.Event) { verdicts = append(verdicts, e.Decision.Allowed) }))
	h := httplimit.Middleware(trial, httplimit.Shadow(), httplimit.KeyByHeader("Key"), httplimit.And(newLimiter(t, "real", hourly(3))))(hello)
	expect(t, h, get("/", "Key: a", "Key: b"), 200)
	w := expect(t, h, get("/"), 200, 200, 429)
	if !slices.Equal(verdicts, []bool{true, false, false}) {
		t.Errorf("the observer saw %v", verdicts)
	}
	expectHeaders(t, w, `RateLimit-Policy: "real";q=3;w=3600`)
	if strings.Contains(w.Body.String(), "trial") {
		t.Errorf("the client was told of the shadow: %s", w.Body)
	}
}

func TestOnDenied(t *testing.T) {
	h := httplimit.Middleware(newLimiter(t, "l", hourly(1)), httplimit.OnDenied(func(w http.ResponseWriter, r *http.Request, d weir.Decision) {
		http.Error(w, r.URL.Path+" "+d.RetryAfter.String(), http.StatusTeapot)
	}))(hello)
	w := expect(t, h, get("/tea"), 200, 418)
	expectHeaders(t, w, "Retry-After: 3600")
	if w.Body.String() != "/tea 1h0m0s\n" {
		t.Errorf("body: %q", w.Body)
	}
}

func TestMistakesPanicAtStartUp(t *testing.T) {
	l := newLimiter(t, "l", weir.Limit{Algorithm: weir.Concurrency, Count: 1})
	for want, setUp := range map[string]func(){
		"limiter is nil":         func() { httplimit.Middleware(l, httplimit.And(nil)) },
		`TrustedProxies: "10/8"`: func() { httplimit.Middleware(l, httplimit.TrustedProxies("10/8")) },
		"129 bits":               func() { httplimit.Middleware(l, httplimit.IPv6Prefix(129)) },
		"0 bits":                 func() { httplimit.Middleware(l, httplimit.IPv6Prefix(0)) },
		"[] is not":              func() { httplimit.CountStatus() },
		"[401 4030] is not":      func() { httplimit.CountStatus(401, 4030) },
		"concurrency":            func() { httplimit.Middleware(l, httplimit.CountStatus(401)) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got, _ := recover().(string); !strings.Contains(got, want) {
					t.Errorf("panic: %q", got)
				}
			}()
			setUp()
		})
	}
}
