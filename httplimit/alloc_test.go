package httplimit_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

// discard is a ResponseWriter that allocates nothing of its own.
type discard struct {
	header http.Header
	status int
}

func (d *discard) Header() http.Header         { return d.header }
func (d *discard) Write(p []byte) (int, error) { return len(p), nil }
func (d *discard) WriteHeader(status int)      { d.status = status }

// workloads returns functions that each serve one request.
func workloads(t testing.TB) map[string]func() {
	serve := func(want int, r *http.Request, l *weir.Limiter, opts ...httplimit.Option) func() {
		h := httplimit.Middleware(l, opts...)(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }))
		w := &discard{header: http.Header{}}
		h.ServeHTTP(w, r)
		return func() {
			clear(w.header)
			if h.ServeHTTP(w, r); w.status != want {
				t.Errorf("got %d, want %d", w.status, want)
			}
		}
	}
	ample := func(name string) *weir.Limiter {
		return newLimiter(t, name, weir.Limit{Count: weir.MaxCount, Per: time.Hour})
	}
	return map[string]func(){
		"allowed": serve(200, get("/"), ample("a")),
		"denied":  serve(429, get("/"), newLimiter(t, "a", hourly(1))),
		"proxied": serve(200, get("/", "X-Forwarded-For: 203.0.113.1"), ample("a"), httplimit.TrustedProxies(address)),
		"three": serve(200, get("/", "User: alice"), ample("a"),
			httplimit.And(ample("b"), httplimit.KeyBy(user)), httplimit.And(ample("c"), httplimit.KeyGlobal())),
	}
}

func TestMostRequestsAllocateNothing(t *testing.T) {
	for name, serve := range workloads(t) {
		// The race detector makes sync.Pool drop some of what it is given, so
		// take the best of a few single runs.
		fewest := testing.AllocsPerRun(1, serve)
		for range 50 {
			fewest = min(fewest, testing.AllocsPerRun(1, serve))
		}
		if fewest > 0 {
			t.Errorf("%s: %v allocations", name, fewest)
		}
	}
}

func BenchmarkMiddleware(b *testing.B) {
	for name, serve := range workloads(b) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				serve()
			}
		})
	}
}
