package httplimit

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/door"
)

// Option configures the middleware. The key options, When, Cost, Limit,
// CountStatus and Shadow belong to one limit: the first, or that of the [And]
// they stand in. The others apply to all.
type Option func(*middleware, *rule)

// And adds a limit. A request passes only if all its limits allow it, and a
// denial by one spends nothing from the others.
func And(limiter *weir.Limiter, opts ...Option) Option {
	return func(m *middleware, _ *rule) { m.add(limiter, opts) }
}

// KeyBy keys the limit by what key returns, such as the signed-in user. Use
// [weir.Key] to join several parts.
//
// A request for which it is empty is keyed by "ip:" and its address. A value is
// its own key, for Peek and Reset, unless it is longer than 128 bytes or begins
// with "ip:" or "id:". Then the key is [weir.SecretKey] of it.
func KeyBy(key func(*http.Request) string) Option {
	return func(_ *middleware, l *rule) {
		l.Key = func(r *http.Request) (string, error) { return door.ValueKey(key(r)), nil }
	}
}

// KeyByHeader keys the limit by a header, such as an API key. The key is
// [weir.SecretKey] of its value. A request without the header is keyed as for
// KeyBy, and one with two different values is answered with 400.
//
// Clients can make up values, so add a limit by address.
func KeyByHeader(name string) Option {
	name = http.CanonicalHeaderKey(name)
	what := "The header " + name
	return func(_ *middleware, l *rule) {
		l.Key = func(r *http.Request) (string, error) { return door.HeaderKey(what, r.Header[name]) }
	}
}

// KeyByEndpoint gives each [Endpoint] one limit that all clients share.
func KeyByEndpoint() Option { return KeyBy(Endpoint) }

// KeyGlobal makes all requests share one limit, under the key "global".
func KeyGlobal() Option { return KeyBy(func(*http.Request) string { return "global" }) }

// Endpoint names what a request asks for, such as "GET /search". It is the
// method and the path, in one spelling, with HEAD taken for GET.
func Endpoint(r *http.Request) string {
	if r.Method == http.MethodHead {
		return "GET " + door.CleanPath(r.URL.Path)
	}
	return r.Method + " " + door.CleanPath(r.URL.Path)
}

// When applies the limit only to the requests that match.
func When(match func(*http.Request) bool) Option {
	return func(_ *middleware, l *rule) { l.When = match }
}

// Cost says what a request spends, instead of 1. A negative cost, such as an
// unknown ContentLength, is answered with 400.
func Cost(cost func(*http.Request) int64) Option {
	return func(_ *middleware, l *rule) { l.Cost = cost }
}

// Limit chooses the limit for each request, as [weir.Limiter.With] does. An
// invalid one is answered with 500.
func Limit(limit func(*http.Request) weir.Limit) Option {
	return func(_ *middleware, l *rule) { l.Limit = limit }
}

// CountStatus charges only responses with these statuses, such as failed
// logins. The cost is taken first and returned on any other status, so parallel
// guesses cannot pass the limit. A request that is abandoned stays charged.
//
// It panics without a status, on one that is not from 100 to 599, and on a
// concurrency limit.
func CountStatus(statuses ...int) Option {
	if len(statuses) == 0 || slices.Min(statuses) < 100 || slices.Max(statuses) > 599 {
		panic(fmt.Sprintf("httplimit.CountStatus: %v is not a list of HTTP statuses", statuses))
	}
	return func(_ *middleware, l *rule) {
		if l.Limiter.Limit().Algorithm == weir.Concurrency {
			panic("httplimit.CountStatus: a concurrency limit counts requests before they have a status")
		}
		l.CountStatus = slices.Clone(statuses)
	}
}

// Shadow makes the limit count and tell its observers, but never deny.
func Shadow() Option { return func(_ *middleware, l *rule) { l.Shadow = true } }

// Skip exempts the requests that match from all limits.
func Skip(match func(*http.Request) bool) Option {
	return func(m *middleware, _ *rule) { m.rules.Skip = append(m.rules.Skip, match) }
}

// OnDenied writes the response to a denied request, status included. The rate
// limit headers and Retry-After are already set.
func OnDenied(write func(http.ResponseWriter, *http.Request, weir.Decision)) Option {
	return func(m *middleware, _ *rule) { m.denied = write }
}

// TrustedProxies lists the addresses or networks, such as "10.0.0.0/8", that
// may name the client in X-Forwarded-For. It panics if one is malformed.
// Once any is listed, so may a peer on a Unix socket.
func TrustedProxies(networks ...string) Option {
	return func(m *middleware, _ *rule) { m.clients.MustTrust(networks) }
}

// ClientIPHeader is where trusted proxies name the client, if not in
// X-Forwarded-For: for example "CF-Connecting-IP" or "Forwarded".
func ClientIPHeader(name string) Option {
	return func(m *middleware, _ *rule) { m.clients.Header = http.CanonicalHeaderKey(name) }
}

// IPv6Prefix is how many leading bits of an IPv6 address make one client. The
// default is 64. It panics unless bits is from 1 to 128.
func IPv6Prefix(bits int) Option {
	return func(m *middleware, _ *rule) { m.clients.MustSetIPv6Bits(bits) }
}
