package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/go-chi/httprate"
	sethvargohttp "github.com/sethvargo/go-limiter/httplimit"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/policy"
)

type middleware struct {
	name string
	make func(b *bed, count int) func(http.Handler) http.Handler
}

var (
	weirMiddleware = middleware{"Weir", func(_ *bed, count int) func(http.Handler) http.Handler {
		return httplimit.Middleware(made(weir.New("api", weirLimit(weir.TokenBucket, count))))
	}}
	httprateMiddleware = middleware{"httprate", func(_ *bed, count int) func(http.Handler) http.Handler {
		return httprate.LimitBy(count, day, httprate.KeyByIP) //nolint:staticcheck // its way to key by the peer's address
	}}
	sethvargoMiddleware = middleware{"sethvargo", func(b *bed, count int) func(http.Handler) http.Handler {
		return made(sethvargohttp.NewMiddleware(sethvargoStore(b, count), sethvargohttp.IPKeyFunc())).Handle
	}}
)

// policyOf has one rule for each of n endpoints.
func policyOf(n int) middleware {
	return middleware{"Weir", func(_ *bed, count int) func(http.Handler) http.Handler {
		var text strings.Builder
		text.WriteString("rules:\n")
		for i := range n {
			fmt.Fprintf(&text, "  - {name: r%d, match: {method: GET, path: /api/v1/thing%d/*}, limit: 1000/day, burst: %d}\n", i, i, count)
		}
		return made(policy.Parse([]byte(text.String()))).Middleware
	}}
}

// response is the least that a server does: it has an empty header map ready.
type response struct {
	header http.Header
	status int
}

func (r *response) Header() http.Header         { return r.header }
func (r *response) WriteHeader(status int)      { r.status = status }
func (r *response) Write(p []byte) (int, error) { return len(p), nil }

func throughMiddleware(name string, allowed bool, target float64, all ...middleware) row {
	r := row{name: name, unit: nanoseconds, target: target}
	for _, m := range all {
		r.contestants = append(r.contestants, contestant{m.name, func() (res result) {
			t := uniform(10_000, func(i int) string { return fmt.Sprintf("198.18.%d.%d:40000", i/250, i%250) })
			within(func(b *bed) {
				handler := m.make(b, quota(allowed))(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }))
				res = t.timed(1, allowed, func() decider { return requester(handler) })
			})
			return res
		}})
	}
	return r
}

func requester(handler http.Handler) decider {
	w, r := &response{header: http.Header{}}, httptest.NewRequest(http.MethodGet, "/api/v1/thing7/42", nil)
	return func(peer string) bool {
		clear(w.header)
		r.RemoteAddr = peer
		handler.ServeHTTP(w, r)
		if len(w.header) < 3 || w.status != http.StatusOK && w.status != http.StatusTooManyRequests {
			panic(fmt.Sprint("no decision: ", w.status, w.header))
		}
		return w.status == http.StatusOK
	}
}

func middlewareRows(*bed) []row {
	oneLimiter := middleware{"httplimit", weirMiddleware.make}
	return []row{
		throughMiddleware("allowed", true, 2, weirMiddleware, httprateMiddleware, sethvargoMiddleware),
		throughMiddleware("denied", false, 2, weirMiddleware, httprateMiddleware, sethvargoMiddleware),
		throughMiddleware("policy of 10 rules", true, 0.5, policyOf(10), oneLimiter),
		throughMiddleware("policy of 1,000 rules", true, 0.5, policyOf(1000), oneLimiter),
	}
}
