package grpclimit

import (
	"net/http"

	"google.golang.org/grpc/metadata"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/door"
)

// Option configures an interceptor. The key options, When, Cost, Limit and
// Shadow belong to one limit: the first, or that of the [And] they stand in.
// The others apply to all.
type Option func(*interceptor, *rule)

// And adds a limit. A call passes only if all its limits allow it, and a denial
// by one spends nothing from the others.
func And(limiter *weir.Limiter, opts ...Option) Option {
	return func(in *interceptor, _ *rule) { in.add(limiter, opts) }
}

// KeyBy keys the limit by what key returns, such as the signed-in user. Values
// become keys as for httplimit.KeyBy: a call for which it is empty is keyed by
// "ip:" and its address.
func KeyBy(key func(Call) string) Option {
	return func(_ *interceptor, l *rule) {
		l.Key = func(c Call) (string, error) { return door.ValueKey(key(c)), nil }
	}
}

// KeyByMetadata keys the limit by a metadata entry, such as an API key. The key
// is [weir.SecretKey] of its value. A call without the entry is keyed as for
// KeyBy, and one with two different values fails with InvalidArgument.
//
// Clients can make up values, so add a limit by address.
func KeyByMetadata(name string) Option {
	what := "The metadata " + name
	return func(_ *interceptor, l *rule) {
		l.Key = func(c Call) (string, error) {
			return door.HeaderKey(what, metadata.ValueFromIncomingContext(c.Context, name))
		}
	}
}

// KeyByMethod gives each method one limit that all clients share.
func KeyByMethod() Option { return KeyBy(func(c Call) string { return c.Method }) }

// KeyGlobal makes all calls share one limit, under the key "global".
func KeyGlobal() Option { return KeyBy(func(Call) string { return "global" }) }

// When applies the limit only to the calls that match.
func When(match func(Call) bool) Option {
	return func(_ *interceptor, l *rule) { l.When = match }
}

// Cost says what a call spends, instead of 1. A negative cost fails the call
// with InvalidArgument.
func Cost(cost func(Call) int64) Option {
	return func(_ *interceptor, l *rule) { l.Cost = cost }
}

// Limit chooses the limit for each call, as [weir.Limiter.With] does. An invalid
// one fails the call with Internal.
func Limit(limit func(Call) weir.Limit) Option {
	return func(_ *interceptor, l *rule) { l.Limit = limit }
}

// Shadow makes the limit count and tell its observers, but never deny.
func Shadow() Option { return func(_ *interceptor, l *rule) { l.Shadow = true } }

// Skip exempts the calls that match, such as health checks, from all limits.
func Skip(match func(Call) bool) Option {
	return func(in *interceptor, _ *rule) { in.rules.Skip = append(in.rules.Skip, match) }
}

// TrustedProxies lists the addresses or networks, such as "10.0.0.0/8", that
// may name the client in x-forwarded-for metadata. It panics if one is
// malformed. Once any is listed, so may a peer on a Unix socket.
func TrustedProxies(networks ...string) Option {
	return func(in *interceptor, _ *rule) { in.clients.MustTrust(networks) }
}

// ClientIPMetadata is where trusted proxies name the client, if not in
// x-forwarded-for.
func ClientIPMetadata(name string) Option {
	return func(in *interceptor, _ *rule) { in.clients.Header = http.CanonicalHeaderKey(name) }
}

// IPv6Prefix is how many leading bits of an IPv6 address make one client. The
// default is 64. It panics unless bits is from 1 to 128.
func IPv6Prefix(bits int) Option {
	return func(in *interceptor, _ *rule) { in.clients.MustSetIPv6Bits(bits) }
}
