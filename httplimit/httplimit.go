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
	m.add(limiter, opts)
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { m.serve(w, r, next) })
	}
}

type middleware struct {
	rules   []*rule
	clients clientip.Resolver
	skip    []func(*http.Request) bool
	denied  door.DeniedFunc
}

// rule is one limiter, and how a request is put to it.
type rule struct {
	limiter     *weir.Limiter
	key         func(*http.Request) (string, error) // nil for the address; "" for none given
	when        func(*http.Request) bool
	cost        func(*http.Request) int64
	limit       func(*http.Request) weir.Limit
	countStatus []int
	shadow      bool
}

func (m *middleware) add(limiter *weir.Limiter, opts []Option) {
	if limiter == nil {
		panic("httplimit: the limiter is nil")
	}
	l := &rule{limiter: limiter}
	m.rules = append(m.rules, l)
	for _, opt := range opts {
		opt(m, l)
	}
}

func (m *middleware) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	for _, skip := range m.skip {
		if skip(r) {
			next.ServeHTTP(w, r)
			return
		}
	}
	var (
		checks   [4]weir.Check
		statuses [4][]int
	)
	q := door.Request{Checks: checks[:0], CountStatus: statuses[:0]}
	for _, l := range m.rules {
		if l.when != nil && !l.when(r) {
			continue
		}
		q.Checks, q.CountStatus = append(q.Checks, weir.Check{}), append(q.CountStatus, l.countStatus)
		last := len(q.Checks) - 1
		switch err := l.fill(&q.Checks[last], r, &m.clients); {
		case err == nil:
		case l.shadow:
			q.Checks, q.CountStatus = q.Checks[:last], q.CountStatus[:last]
		default:
			door.Fail(w, err)
			return
		}
	}
	q.Serve(w, r, next, m.denied)
}

func (l *rule) fill(c *weir.Check, r *http.Request, clients *clientip.Resolver) (err error) {
	c.Limiter, c.Shadow, c.Reserve = l.limiter, l.shadow, l.countStatus != nil
	if l.key == nil {
		c.Key = clients.Resolve(r.RemoteAddr, r.Header).Key
	} else if c.Key, err = l.key(r); err != nil {
		return err
	} else if c.Key == "" {
		c.Key = door.AddressKey(clients.Resolve(r.RemoteAddr, r.Header).Key)
	}
	if l.cost != nil {
		if c.Cost = l.cost(r); c.Cost < 0 {
			return &door.RequestError{Status: http.StatusBadRequest, Detail: "The cost of this request is negative or unknown."}
		}
		c.Free = c.Cost == 0
	}
	if l.limit != nil {
		if c.Limiter, err = l.limiter.With(l.limit(r)); err != nil {
			return &door.RequestError{Status: http.StatusInternalServerError, Detail: err.Error()}
		}
	}
	return nil
}
