package policy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

// manyRules puts each rule's number into match.
func manyRules(n int, match string) string {
	var b strings.Builder
	b.WriteString("exempt: [198.51.100.0/24, {path: /healthz}]\nrules:\n")
	for i := range n {
		fmt.Fprintf(&b, "- {name: r%d, limit: 1000000000/s, match: {"+match+"}}\n", i, i)
	}
	return b.String()
}

func manyOverrides(n int) string {
	var b strings.Builder
	b.WriteString("rules:\n- name: r\n  key: header:X-Key\n  limit: 1/min\n  overrides:\n")
	for i := range n {
		fmt.Fprintf(&b, "    key-%d: %d/min\n", i, 100+i%10)
	}
	return b.String()
}

// contenders each apply one limit to a request.
func contenders(t testing.TB) map[string]func() {
	limiter, err := weir.New("r7", weir.Limit{Count: 1e9, Per: time.Second})
	must(t, err)
	handlers := map[string]http.Handler{"httplimit": httplimit.Middleware(limiter)(nothing)}
	for _, n := range []int{10, 1000} {
		handlers[fmt.Sprint(n, " rules")] = parse(t, manyRules(n, "method: GET, path: /api/r%d/*"), WithClock(nil)).Middleware(nothing)
	}
	handlers["1000 endings"] = parse(t, manyRules(1000, "path: /api/*/r%d"), WithClock(nil)).Middleware(nothing)
	runs := map[string]func(){}
	for name, h := range handlers {
		w, r := httptest.NewRecorder(), newRequest("GET /api/r7/items/12345/r7")
		runs[name] = func() {
			clear(w.Header())
			if h.ServeHTTP(w, r); len(w.Header()) == 0 {
				t.Fatalf("%s applied no limit", name)
			}
		}
	}
	return runs
}

func TestRulesAddNoAllocation(t *testing.T) {
	for name, run := range contenders(t) {
		// The race detector makes sync.Pool drop items at random, so an average varies.
		fewest := testing.AllocsPerRun(1, run)
		for range 50 {
			fewest = min(fewest, testing.AllocsPerRun(1, run))
		}
		equal(t, name, fewest, 0)
	}
}

func BenchmarkMiddleware(b *testing.B) {
	for name, run := range contenders(b) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				run()
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	for name, policy := range map[string]string{
		"1000 rules": manyRules(1000, "path: /api/r%d/*"), "100000 overrides": manyOverrides(100_000),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				parse(b, policy)
			}
		})
	}
}
