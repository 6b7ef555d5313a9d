package httplimit

import (
	"fmt"
	"net/http"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientip"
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

// KeyBy keys the limit by what key returns, such as the signed-in user. The key
// is stored as it is; use [weir.Key] to join several parts. A request for which
// it is empty is keyed by "ip:" and its address, apart from all real keys.
func KeyBy(key func(*http.Request) string) Option {
	return func(_ *middleware, l *rule) {
		l.key = func(r *http.Request) (string, error) { return door.ValueKey(key(r)), nil }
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
		l.key = func(r *http.Request) (string, error) {
			value, err := door.Single(what, r.Header[name])
			if value == "" {
				return "", err
			}
			return weir.SecretKey(value), nil
		}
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
	return func(_ *middleware, l *rule) { l.when = match }
}

// Cost says what a request spends, instead of 1. A negative cost, such as an
// unknown ContentLength, is answered with 400.
func Cost(cost func(*http.Request) int64) Option {
	return func(_ *middleware, l *rule) { l.cost = cost }
}

// Limit chooses the limit for each request, as [weir.Limiter.With] does. An
// invalid one is answered with 500.
func Limit(limit func(*http.Request) weir.Limit) Option {
	return func(_ *middleware, l *rule) { l.limit = limit }
}

// CountStatus charges only responses with these statuses, such as failed
// logins. The cost is taken first and returned on any other status, so parallel
// guesses cannot pass the limit. A request that is abandoned stays charged.
func CountStatus(statuses ...int) Option {
	return func(_ *middleware, l *rule) { l.countStatus = statuses }
}

// Shadow makes the limit count and tell its observers, but never deny.
func Shadow() Option { return func(_ *middleware, l *rule) { l.shadow = true } }

// Skip exempts the requests that match from all limits.
func Skip(match func(*http.Request) bool) Option {
	return func(m *middleware, _ *rule) { m.skip = append(m.skip, match) }
}

// OnDenied writes the response to a denied request, status included. The rate
// limit headers and Retry-After are already set.
func OnDenied(write func(http.ResponseWriter, *http.Request, weir.Decision)) Option {
	return func(m *middleware, _ *rule) { m.denied = write }
}

// TrustedProxies lists the addresses or networks, such as "10.0.0.0/8", that
// may name the client in X-Forwarded-For. It panics if one is malformed.
func TrustedProxies(networks ...string) Option {
	return func(m *middleware, _ *rule) {
		for _, network := range networks {
			p, err := clientip.ParsePrefix(network)
			if err != nil {
				panic("httplimit.TrustedProxies: " + err.Error())
			}
			m.clients.Trusted = append(m.clients.Trusted, p)
		}
	}
}

// ClientIPHeader is where trusted proxies name the client, if not in
// X-Forwarded-For: for example "CF-Connecting-IP" or "Forwarded".
func ClientIPHeader(name string) Option {
	return func(m *middleware, _ *rule) { m.clients.Header = http.CanonicalHeaderKey(name) }
}

// IPv6Prefix is how many leading bits of an IPv6 address make one client. The
// default is 64. It panics unless bits is from 1 to 128.
func IPv6Prefix(bits int) Option {
	if bits < 1 || bits > 128 {
		panic(fmt.Sprintf("httplimit.IPv6Prefix: %d is not from 1 to 128", bits))
	}
	return func(m *middleware, _ *rule) { m.clients.IPv6Bits = bits }
}
