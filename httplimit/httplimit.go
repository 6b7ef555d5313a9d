// Package httplimit is net/http middleware for Weir's limiters.
//
//	handler = httplimit.Middleware(limiter)(handler)
//
// limits each client address. Options choose another key, and add more limits
// to be checked all or nothing.
//
// Responses carry RateLimit-Policy, RateLimit and X-RateLimit-* headers. A
// denial is 429 with Retry-After and a problem+json body. If the store can make
// no decision the answer is 503. The lease of a concurrency limit is held
// until the handler returns or panics.
package httplimit

import (
	"net/http"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/door"
)

// Middleware returns middleware that applies limiter to each request.
func Middleware(limiter *weir.Limiter, opts ...Option) func(http.Handler) http.Handler {
	m := &middleware{clients: clientip.Resolver{Setting: "httplimit.TrustedProxies"}}
	m.rules.Address = func(r *http.Request) string { return m.clients.ResolveKey(r.RemoteAddr, r.Header) }
	m.add(limiter, opts)
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { m.serve(w, r, next) })
	}
}

type middleware struct {
	rules   door.Rules[*http.Request]
	clients clientip.Resolver
	denied  door.DeniedFunc
}

type rule = door.Rule[*http.Request]

func (m *middleware) add(limiter *weir.Limiter, opts []Option) {
	l := m.rules.Add(limiter)
	for _, opt := range opts {
		opt(m, l)
	}
}

func (m *middleware) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	// The usual few checks stay on the stack.
	var (
		checks   [4]weir.Check
		statuses [4][]int
	)
	q, err := m.rules.Append(door.Request{Checks: checks[:0], CountStatus: statuses[:0]}, r)
	if err != nil {
		door.Fail(w, err)
		return
	}
	q.Serve(w, r, next, m.denied)
}
