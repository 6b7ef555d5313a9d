package policy

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"

	"github.com/weir/weir/internal/clientip"
)

// Client returns the key of a request's client: an IPv4 address, or an IPv6
// network such as 2001:db8::/64.
func (p *Policy) Client(r *http.Request) string {
	return p.current.Load().clients.ResolveKey(r.RemoteAddr, r.Header)
}

// ClientIPHeader returns the header in which trusted proxies name the client.
func (p *Policy) ClientIPHeader() string {
	return cmp.Or(p.current.Load().clients.Header, clientip.DefaultHeader)
}

// TrustedProxies returns the networks in trusted_proxies.
func (p *Policy) TrustedProxies() []netip.Prefix {
	return slices.Clone(p.current.Load().clients.Trusted)
}

// Trusts reports whether peer, an address with or without a port, is in
// trusted_proxies.
func (p *Policy) Trusts(peer string) bool {
	return p.current.Load().clients.Trusts(clientip.Parse(peer))
}

// nearestHop reads the last entry of X-Forwarded-For.
var nearestHop clientip.Resolver

// forwardedClient finds the client of a request that a proxy asks about. The
// proxy vouches for X-Forwarded-For alone. It passes any other header on as it
// came, so that is believed only if the proxy's own peer is trusted.
func (s *ruleSet) forwardedClient(r *http.Request) (client clientip.Client) {
	if h := s.clients.Header; h == "" || h == clientip.DefaultHeader {
		client = s.clients.ResolveForwarded(r.RemoteAddr, r.Header)
	} else if hop := nearestHop.ResolveForwarded(r.RemoteAddr, r.Header); hop.Addr.IsValid() {
		client = s.clients.Resolve(hop.Addr.String(), r.Header)
	} else {
		client = hop
	}
	client.ViaProxy = s.clients.Trusts(clientip.Parse(r.RemoteAddr))
	return client
}
