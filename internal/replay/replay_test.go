package replay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/accesslog"
	"github.com/weir/weir/internal/loggen"
	"github.com/weir/weir/policy"
)

func parsing(text string) Loader {
	return func(opts ...policy.Option) (*policy.Policy, error) { return policy.Parse([]byte(text), opts...) }
}

func run(t testing.TB, rules, log string) *Report {
	t.Helper()
	r, err := Run(t.Context(), parsing(rules), &accesslog.Logs{Paths: []string{"-"}, Stdin: strings.NewReader(log)})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// line is a request in common format, some seconds after noon.
func line(second int, peer, request string, status int, tail string) string {
	return fmt.Sprintf("%s - - [29/Jan/2025:12:%02d:%02d +0000] \"%s HTTP/1.1\" %d 0 %s\n", peer, second/60, second%60, request, status, tail)
}

func repeat(n int, line string) string { return strings.Repeat(line, n) }

func TestPublishedFigures(t *testing.T) {
	log, err := os.ReadFile("../../../shared/data/access.log")
	if err != nil {
		t.Skip("the public log is not beside the repository:", err)
	}
	for algorithm, denials := range map[string][3]int64{
		"token_bucket": {1464, 358, 93}, "sliding_log": {1755, 682, 297}, "sliding_window": {1732, 594, 235}, "fixed_window": {1544, 480, 198},
	} {
		for i, limit := range []int{10, 30, 60} {
			r := run(t, fmt.Sprintf("rules: [{name: a, limit: %d/min, algorithm: %s}]", limit, algorithm), string(log))
			if r.Denied != denials[i] || r.Rules[0].Denied != denials[i] || r.Requests != 4775 || r.Skipped != 0 || r.Rules[0].Keys != 881 {
				t.Errorf("%s %d/min: %d of %d denied, want %d", algorithm, limit, r.Denied, r.Requests, denials[i])
			}
		}
	}
}

const shop = `
exempt: [198.18.0.3]
rules:
  - {name: everyone, key: global, limit: 9000/min, algorithm: sliding_window}
  - {name: per-address, except: {path: /static/*}, limit: 8/min, burst: 4}
  - {name: search, match: {path: /search}, key: [ip, "query:q"], limit: 1/hour, shadow: true}
  - {name: browsers, match: {path: /api/*}, key: "header:User-Agent", limit: 300/min, algorithm: fixed_window, cost: 2}
  - {name: login, match: {method: POST, path: /login}, limit: 3/15m, algorithm: sliding_log, count_status: [401], lockout: 1h}
  - {name: missing, limit: 1/min, count_status: [404]}
`

func TestReplayAgreesWithTheMiddleware(t *testing.T) {
	var log bytes.Buffer
	_ = loggen.Write(&log, 20_000, 1)
	report := run(t, shop, log.String())

	var e *accesslog.Entry
	denied := map[string]int64{}
	live, err := policy.Parse([]byte(shop), policy.WithClock(func() time.Time { return time.UnixMicro(e.Time) }),
		policy.WithObserver(func(rule string) func(weir.Event) {
			return func(event weir.Event) {
				if !event.Decision.Allowed {
					denied[rule]++
				}
			}
		}))
	if err != nil {
		t.Fatal(err)
	}
	var served int64
	handler := live.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { served++; w.WriteHeader(e.Status) }))
	_, err = (&accesslog.Logs{Paths: []string{"-"}, Stdin: &log}).Read(t.Context(), []string{"User-Agent"}, func(next *accesslog.Entry) error {
		e = next
		r := httptest.NewRequest(e.Method, e.Target, nil)
		r.RemoteAddr, r.Header["User-Agent"] = e.Peer, e.Headers
		handler.ServeHTTP(httptest.NewRecorder(), r)
		return nil
	})
	if err != nil || served != report.Allowed {
		t.Errorf("the middleware served %d, the replay %d; %v", served, report.Allowed, err)
	}
	for _, rule := range report.Rules[1:] {
		if rule.Denied != denied[rule.Name] || rule.Denied == 0 && !rule.Shadow {
			t.Errorf("%s denied %d, and %d in the middleware", rule.Name, rule.Denied, denied[rule.Name])
		}
	}
}

func TestStatusesDriveALockout(t *testing.T) {
	r := run(t, "rules: [{name: login, match: {path: /login}, limit: 2/min, count_status: [401], lockout: 10m}]",
		repeat(9, line(0, "192.0.2.1", "POST /login", 200, ""))+repeat(3, line(1, "192.0.2.2", "POST //LOG%69N/", 401, ""))+
			line(500, "192.0.2.2", "POST http://example.com/login", 200, "")+line(602, "192.0.2.2", "POST /login", 200, ""))
	noon := time.Date(2025, 1, 29, 12, 0, 0, 0, time.UTC)
	want := Offender{"192.0.2.2", 2, 5, noon.Add(time.Second), noon.Add(500 * time.Second)}
	if got := r.Rules[0]; r.Denied != 2 || got.Keys != 2 || got.KeysDenied != 1 || got.MostDenied[0] != want {
		t.Errorf("got %+v", got)
	}
	if got := r.Rules[0].Timeline; got.StepSeconds != 10 || got.Requests[0] != 12 || got.Denied[0] != 1 || got.Denied[50] != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAPolicyWithoutRulesAllowsAll(t *testing.T) {
	if r := run(t, "rules: []", repeat(3, line(0, "192.0.2.1", "GET /", 200, ""))); r.Allowed != 3 || !strings.Contains(r.Text(), "3 requests") {
		t.Errorf("got %s", r.Text())
	}
}

func TestShadowsDenyNothing(t *testing.T) {
	r := run(t, "rules: [{name: a, limit: 1/min, shadow: true}, {name: b, limit: 4/min}]", repeat(5, line(0, "192.0.2.1", "GET /", 200, "")))
	if r.Allowed != 4 || r.Denied != 1 || r.ShadowDenied != 3 || r.Rules[0].Denied != 4 || r.ClientsDenied != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestRulesThatALogCannotFeed(t *testing.T) {
	common := repeat(3, line(0, "192.0.2.1", "GET /", 200, ""))
	bare := repeat(3, `{"ts":1738152000,"ip":"192.0.2.1","status":200}`+"\n")
	for _, c := range []struct{ rule, log, reason string }{
		{"key: 'header:x-api-key'", common, "header X-Api-Key"},
		{"key: 'cookie:sid'", common, "header Cookie"},
		{"key: 'form:user'", common, "form:user"},
		{"key: 'value:user'", common, "value:user"},
		{"match: {host: example.com}", common, "the host"},
		{"except: {header: {X-Internal: yes}}", common, "X-Internal"},
		{"algorithm: concurrency", common, "in flight"},
		{"api_only: true", common, "api_only"},
		{"match: {path: /a}", bare, "the path"},
		{"except: {method: GET}", bare, "the method"},
		{"key: 'query:k'", bare, "the query"},
		{"count_status: [401]", strings.ReplaceAll(bare, `"status":200`, `"uri":"/"`), "the status"},
	} {
		r := run(t, "rules: [{name: a, limit: 1/min, "+c.rule+"}, {name: b, limit: 2/min}]", c.log)
		if a := r.Rules[0]; a.Replayed || a.Requests != 0 || !strings.Contains(a.Reason, c.reason) || !strings.Contains(r.Text(), "Not replayed") || r.Denied != 1 {
			t.Errorf("%s: %d denied, and %+v", c.rule, r.Denied, a)
		}
	}
}

func TestClientsBehindAProxy(t *testing.T) {
	const rules, trust = "rules: [{name: a, limit: 1/min}]\n", "trusted_proxies: [10.0.0.0/8]"
	log := line(0, "10.0.0.1", "GET /", 200, `"-" "-" "192.0.2.1"`) + line(0, "10.0.0.1", "GET /", 200, `"-" "-" "192.0.2.2"`) + line(0, "10.0.0.1", "GET /", 200, `"-" "-" "-"`)
	if r := run(t, rules+trust, log); r.Denied != 0 || r.Clients != 3 || len(r.Notes) != 0 {
		t.Errorf("trusted: %+v", r)
	}
	if r := run(t, rules, log); r.Denied != 2 || len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "ignored on 2 requests") {
		t.Errorf("not trusted: %+v", r)
	}
	if r := run(t, rules+trust, repeat(3, line(0, "10.0.0.1", "GET /", 200, ""))); r.Denied != 0 || !strings.Contains(r.Rules[0].Reason, "X-Forwarded-For") {
		t.Errorf("not logged: %+v", r)
	}
}

func outputs(t *testing.T, r *Report) (text, page, data string) {
	var b bytes.Buffer
	encoded, err := json.Marshal(r)
	if err != nil || r.WriteHTML(&b) != nil {
		t.Fatal("the report cannot be written")
	}
	return r.Text(), b.String(), string(encoded)
}

func TestSecretsStayMasked(t *testing.T) {
	r := run(t, "rules: [{name: a, key: 'query:k', limit: 1/min}]",
		repeat(2, line(0, "192.0.2.1", "GET /?k=hunter2", 200, ""))+line(0, "192.0.2.1", "GET /?k=hunter2&k=x", 200, "")+"GET /?k=hunter2\n")
	text, page, data := outputs(t, r)
	for _, out := range []string{text, page, data} {
		if strings.Contains(out, "hunter2") || !strings.Contains(out, weir.SecretKey("hunter2")) || !strings.Contains(out, "standard input:4") {
			t.Errorf("got %s", out)
		}
	}
	if r.Denied != 2 || r.Rules[0].Denied != 1 || r.Skipped != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestTextFromLogsStaysText(t *testing.T) {
	r := run(t, "rules: [{name: a, key: 'header:User-Agent', reveal: true, limit: 1/min}]",
		repeat(2, line(0, "192.0.2.1", "GET /", 200, `"-" "<script>x</script>\x1b[2J\xc2\x9b\xe2\x80\xae"`)))
	text, page, _ := outputs(t, r)
	if !strings.Contains(text, `<script>x</script>\x1b[2J\u009b\u202e`) || strings.Contains(page, "<script") || !strings.Contains(page, `&lt;script&gt;x&lt;/script&gt;\x1b`) {
		t.Errorf("got %s\n%s", text, page)
	}
}

func TestTooManyKeysAreEstimatedAndSaidToBe(t *testing.T) {
	rules := "rules:\n  - {name: a, limit: 1/min}\n"
	for i := range 400 { // these shrink each rule's share of keys
		rules += fmt.Sprintf("  - {name: r%d, match: {path: /%[1]d}, limit: 1/min}\n", i)
	}
	var log strings.Builder
	for i := range 30_000 {
		log.WriteString(repeat(1+i%2, line(0, fmt.Sprintf("10.0.%d.%d", i>>8, i&0xff), "GET /", 200, "")))
	}
	r := run(t, rules, log.String()+repeat(100, line(0, "192.0.2.1", "GET /", 200, "")))
	a := r.Rules[0]
	if !a.Estimated || a.Denied != 15_099 || a.Keys/1000 < 28 || a.Keys/1000 > 31 || a.KeysDenied/1000 < 14 || a.KeysDenied/1000 > 15 ||
		a.MostDenied[0].Denied != 99 || !strings.Contains(r.Text(), "from ~1") || len(r.Notes) != 1 {
		t.Errorf("got %+v and notes %q", a, r.Notes)
	}
}

func TestARequestCostsNoAllocation(t *testing.T) {
	p, err := NewPlayer(parsing("rules: [{name: a, limit: 1/min}, {name: b, match: {path: /api/*}, limit: 1/min}]"), time.Second)
	if err != nil {
		t.Fatal(err)
	}
	e := &accesslog.Entry{Peer: "192.0.2.1", Method: "GET", Target: "/api/a?b=c", Headers: []string{""}, Logged: accesslog.Path}
	if n := testing.AllocsPerRun(100, func() { _ = p.Play(e) }); n != 0 || p.rules[1].denied != 100 {
		t.Errorf("%v allocations for %d denials", n, p.rules[1].denied)
	}
}

func BenchmarkRun(b *testing.B) {
	const n = 1_000_000
	var log strings.Builder
	_ = loggen.Write(&log, n, 1)
	for b.Loop() {
		run(b, "rules: [{name: a, limit: 30/min}]", log.String())
	}
	b.ReportMetric(float64(n*b.N)/b.Elapsed().Seconds(), "lines/s")
}
