package policy

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/door"
	"github.com/weir/weir/internal/testbed"
)

var quiet = WithLogger(slog.New(slog.DiscardHandler))

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

// parse makes a policy whose clock stands still, unless opts say otherwise.
func parse(t testing.TB, policy string, opts ...Option) *Policy {
	t.Helper()
	p, err := Parse([]byte(policy), append([]Option{quiet, WithClock(new(testbed.Clock).Now)}, opts...)...)
	must(t, err)
	return p
}

// newRequest takes "GET /path" and "Name: value" lines. The client is 192.0.2.1;
// the names Peer and Body set its address and the body.
func newRequest(line string, lines ...string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, target, nil)
	for _, l := range lines {
		switch name, value, _ := strings.Cut(l, ": "); name {
		case "Peer":
			r.RemoteAddr = value
		case "Host":
			r.Host = value
		case "Body":
			r.Body, r.ContentLength = httptest.NewRequest(method, "/", strings.NewReader(value)).Body, -1
		default:
			r.Header.Add(name, value)
		}
	}
	return r
}

func serve(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

var nothing = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

// passes sends a request n times, and counts those that are allowed.
func passes(p *Policy, n int, line string, lines ...string) (passed int) {
	for range n {
		if serve(p.Middleware(nothing), newRequest(line, lines...)).Code == http.StatusOK {
			passed++
		}
	}
	return passed
}

// keyOf returns the key of a request's first check, or the status of its error.
func keyOf(p *Policy, r *http.Request) string {
	checks, _, err := p.Match(r, nil, nil)
	if err != nil {
		w := httptest.NewRecorder()
		door.Fail(w, err)
		return fmt.Sprint(w.Code)
	}
	return checks[0].Key
}

func TestSingle(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	p, err := Single(weir.Limit{Count: 3, Per: time.Hour}, []string{"10.0.0.0/8"}, quiet)
	must(t, err)
	w := serve(p.Middleware(nothing), newRequest("GET /", "Peer: 10.0.0.1:1", "X-Forwarded-For: 192.0.2.1"))
	equal(t, "policy", w.Header().Get("RateLimit-Policy"), `"default";q=3;w=3600`)
	equal(t, "the same client, direct", passes(p, 5, "GET /"), 2)
	equal(t, "an untrusted claim", passes(p, 1, "GET /", "X-Forwarded-For: 192.0.2.9"), 0)
	equal(t, "trusts", p.Trusts("10.1.1.1:80") && !p.Trusts("192.0.2.1"), true)
	equal(t, "reloads", p.Reload() == nil, false)
	p.Watch(t.Context())

	if _, err := Single(weir.Limit{Count: 1, Per: time.Second}, []string{"proxy"}); err == nil {
		t.Error("a bad proxy was accepted")
	}
	if _, err := Single(weir.Limit{Algorithm: weir.Concurrency, Count: 1}, nil, DecisionsOnly()); err == nil {
		t.Error("leases that nothing would release were accepted")
	}
}

func TestAllOrNothing(t *testing.T) {
	p := parse(t, `rules: [{name: group, limit: 10/min}, {name: route, match: {path: /a}, limit: 6/min, cost: 2}]`)
	equal(t, "route", passes(p, 6, "GET /a"), 3)
	equal(t, "group", passes(p, 10, "GET /b"), 7)
}

func TestShadowChangesNothing(t *testing.T) {
	var denied int
	p := parse(t, `
max_body_bytes: 10
rules:
  - {name: real, limit: 6/min}
  - {name: trial, limit: 1/min, shadow: true, key: [header:X-Key, form:user]}`,
		WithObserver(func(string) func(weir.Event) {
			return func(e weir.Event) {
				if e.Shadow && !e.Decision.Allowed {
					denied++
				}
			}
		}))
	equal(t, "over the shadow limit", passes(p, 3, "GET /"), 3)
	equal(t, "shadow denials", denied, 2)
	equal(t, "key given twice", passes(p, 1, "GET /", "X-Key: a", "X-Key: b"), 1)
	body := strings.Repeat("large ", 100)
	w := serve(p.Middleware(echo), newRequest("POST /", "Body: "+body))
	equal(t, "large body", w.Body.String(), body)
	equal(t, "policy", w.Header().Get("RateLimit-Policy"), `"real";q=6;w=60`)
	equal(t, "what is left", passes(p, 5, "GET /"), 1)
}

func TestPlansAndOverrides(t *testing.T) {
	policy := fmt.Sprintf(`
trusted_proxies: 10.0.0.1
rules:
  - name: r
    key: header:X-Key
    limit: 2/min
    burst: 1
    plans: {from: "header:X-Plan", limits: {Pro: 4/min}}
    overrides: {big: 6/min, free: unlimited, banned: 0/s, wide: {limit: 1/s, burst: 7}, "sha256:%x": 5/hour, "ip:192.0.2.7": 3/min}`,
		sha256.Sum256([]byte("hashed")))
	for want, lines := range map[int][][]string{
		0: {{"X-Key: banned"}},
		1: {
			{"X-Key: a"}, {"X-Key: BIG"}, {"X-Key: a", "X-Plan: pro"}, {"X-Key: ip:192.0.2.7"},
			{"X-Key: " + weir.SecretKey("big")},
			{"X-Key: a", "Peer: 10.0.0.1:1", "X-Plan: other"},
			{"X-Key: a", "Peer: 10.0.0.1:1", "X-Plan: pro", "X-Plan: free"},
		},
		3:  {{"Peer: 192.0.2.7:1"}},
		4:  {{"X-Key: a", "Peer: 10.0.0.1:1", "X-Plan: pRO"}},
		5:  {{"X-Key: hashed"}},
		6:  {{"X-Key: big"}, {"X-Key: big", "Peer: 10.0.0.1:1", "X-Plan: pro"}},
		7:  {{"X-Key: wide"}},
		10: {{"X-Key: free"}},
	} {
		for _, l := range lines {
			equal(t, fmt.Sprint(l), passes(parse(t, policy), 10, "GET /", l...), want)
		}
	}
}

func TestAddresses(t *testing.T) {
	policy := `
exempt: [198.51.100.0/24, "2001:db8:e::1"]
rules:
  - {name: r, limit: 1/min, overrides: {203.0.113.0/24: 2/min, 203.0.113.9: 3/min, "2001:db8:1::5": 4/min}}`
	for peer, want := range map[string]int{
		"192.0.2.1:1": 1, "203.0.113.1:1": 2, "[::ffff:203.0.113.9]:1": 3, "[2001:db8:1::77]:1": 4,
		"198.51.100.200:1": 9, "[2001:db8:e::1]:1": 9, "[2001:db8:e::2]:1": 1, "@": 1,
	} {
		equal(t, peer, passes(parse(t, policy), 9, "GET /", "Peer: "+peer), want)
	}
}

func TestMatchForwarded(t *testing.T) {
	const rules = "\nrules: [{name: r, limit: 1/s, plans: {from: 'header:X-Plan', limits: {pro: 2/s}}}]"
	for _, c := range []struct{ settings, hops, want string }{
		{"", "203.0.113.1, 203.0.113.2", "203.0.113.2 1/s"},
		{"trusted_proxies: [192.0.2.1, 10.0.0.0/8]", "203.0.113.1, 10.0.0.5", "203.0.113.1 2/s"},
		{"trusted_proxies: 10.0.0.0/8\nclient_ip_header: x-real-ip", "10.0.0.5", "203.0.113.9 1/s"},
		{"trusted_proxies: 10.0.0.0/8\nclient_ip_header: x-real-ip", "10.0.0.5, 203.0.113.2", "203.0.113.2 1/s"},
	} {
		r := newRequest("GET /", "X-Forwarded-For: "+c.hops, "X-Real-IP: 203.0.113.9", "X-Plan: pro")
		checks, _, err := parse(t, c.settings+rules).MatchForwarded(r, nil, nil)
		must(t, err)
		equal(t, c.settings, checks[0].Key+" "+checks[0].Limiter.Limit().String(), c.want)
	}
}

func TestCalendar(t *testing.T) {
	var clock testbed.Clock
	p := parse(t, `
rules:
  - {name: day, match: {path: /day}, limit: 1/day, zone: america/new_york}
  - {name: week, match: {path: /week}, limit: 1/week, zone: utc}
  - {name: month, match: {path: /month}, limit: 1/month}`, WithClock(clock.Now))
	clock.Add(time.Hour)
	for path, hours := range map[string]int{"/day": 4, "/week": 7*24 - 1, "/month": 31*24 - 1} {
		equal(t, path, passes(p, 2, "GET "+path), 1)
		equal(t, path, serve(p.Middleware(nothing), newRequest("GET "+path)).Header().Get("Retry-After"), fmt.Sprint(hours*3600))
	}
}

func TestNeeds(t *testing.T) {
	p := parse(t, "exempt: {header: {x-monitor: '*'}}\n"+strings.Replace(read(t, "testdata/full.yaml"), "exempt:", "#", 1), AllowMissingValues())
	exempt := Need{"header", "X-Monitor", "exempt"}
	for rule, want := range map[string][]Need{
		"everyone":    {exempt},
		"per-key":     {{"path", "", "match"}, {"host", "", "match"}, {"header", "X-Version", "match"}, {"header", "X-Api-Key", "key"}, {"header", "X-Plan", "plans"}, exempt},
		"exports":     {{"path", "", "match"}, {"value", "user", "key"}, {"path", "", "key"}, exempt},
		"per-address": {{"path", "", "except"}, {"ip", "", "key"}, exempt},
	} {
		if got := p.Rule(rule).Needs(); !slices.Equal(got, want) {
			t.Errorf("%s needs %v, want %v", rule, got, want)
		}
	}
}
