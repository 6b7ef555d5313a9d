// Package clientip works out which client a request came from, for every door.
package clientip

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
)

// DefaultHeader is where trusted proxies name the client unless told otherwise.
const DefaultHeader = "X-Forwarded-For"

// DefaultIPv6Bits is the usual size of one subscriber's network.
const DefaultIPv6Bits = 64

// Resolver finds clients. The zero value trusts no proxy.
type Resolver struct {
	Trusted  []netip.Prefix
	Header   string // in canonical form; DefaultHeader if empty
	IPv6Bits int    // DefaultIPv6Bits if zero
	// Setting names the option that trusts a proxy, for the one warning about
	// an ignored header. It goes to Logger, or else the default logger.
	Setting string
	Logger  *slog.Logger

	warned atomic.Bool
}

// MustTrust adds to Trusted. It is for networks written in Go source, and
// panics on a malformed one.
func (r *Resolver) MustTrust(networks []string) {
	for _, network := range networks {
		p, err := ParsePrefix(network)
		if err != nil {
			panic(r.Setting + ": " + err.Error())
		}
		r.Trusted = append(r.Trusted, p)
	}
}

// MustSetIPv6Bits sets IPv6Bits, and panics unless bits is from 1 to 128.
func (r *Resolver) MustSetIPv6Bits(bits int) {
	if bits < 1 || bits > 128 {
		panic(fmt.Sprintf("weir: an IPv6 prefix of %d bits is not from 1 to 128", bits))
	}
	r.IPv6Bits = bits
}

// Client is where a request came from.
type Client struct {
	// Addr is invalid if the peer has none, as on a Unix socket.
	Addr netip.Addr
	// Key is an IPv4 address, or an IPv6 network such as 2001:db8::/64.
	Key string
	// ViaProxy says that the peer is a trusted proxy.
	ViaProxy bool
}

// Resolve finds the client of a request from peer, an address with or without
// a port. The header is believed only if the peer is a trusted proxy.
func (r *Resolver) Resolve(peer string, h http.Header) Client {
	addr, text := parse(peer)
	// A peer without an address is a program on this host.
	if r.Trusts(addr) || !addr.IsValid() && len(r.Trusted) > 0 && (peer == "" || peer == "@") {
		return r.behindProxy(addr, text, h[r.header()])
	}
	r.ignoreHeader(text, h)
	return Client{Addr: addr, Key: r.key(addr, text)}
}

// ResolveKey is Resolve for a caller that needs only the key. That of a direct
// IPv4 client is its address as written, which then need not be read.
func (r *Resolver) ResolveKey(peer string, h http.Header) string {
	if text := host(peer); len(r.Trusted) == 0 && strings.IndexByte(text, ':') < 0 {
		r.ignoreHeader(text, h)
		return text
	}
	return r.Resolve(peer, h).Key
}

// ResolveForwarded is Resolve for a peer that is known to be a proxy.
func (r *Resolver) ResolveForwarded(peer string, h http.Header) Client {
	addr, text := parse(peer)
	return r.behindProxy(addr, text, h[r.header()])
}

// behindProxy walks the hops from the nearest until one is not trusted. Hops
// further out than that are the client's own words.
func (r *Resolver) behindProxy(addr netip.Addr, text string, lines []string) Client {
walk:
	for _, line := range slices.Backward(lines) {
		for line != "" {
			var entry string
			if line, entry = r.lastHop(line); entry == "" {
				continue
			}
			hop, hopText := parse(entry)
			if !hop.IsValid() {
				break walk
			}
			if addr, text = hop, hopText; !r.Trusts(hop) {
				break walk
			}
		}
	}
	return Client{Addr: addr, Key: r.key(addr, text), ViaProxy: true}
}

// Trusts reports whether addr is a trusted proxy.
func (r *Resolver) Trusts(addr netip.Addr) bool {
	return slices.ContainsFunc(r.Trusted, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// Key returns the key of the client at addr.
func (r *Resolver) Key(addr netip.Addr) string { return r.key(addr.Unmap().WithZone(""), "") }

// key uses text, the address as it was written, where that saves formatting.
func (r *Resolver) key(addr netip.Addr, text string) string {
	switch {
	case !addr.IsValid():
		return text
	case addr.Is4() && text != "" && strings.IndexByte(text, ':') < 0:
		return text // ParseAddr takes only one spelling of IPv4
	case addr.Is4() || r.IPv6Bits == 128:
		return addr.String()
	default:
		var space [48]byte
		return string(netip.PrefixFrom(addr, cmp.Or(r.IPv6Bits, DefaultIPv6Bits)).Masked().AppendTo(space[:0]))
	}
}

func (r *Resolver) header() string {
	return cmp.Or(r.Header, DefaultHeader)
}

// ignoreHeader warns of the first forwarding header from an untrusted peer.
func (r *Resolver) ignoreHeader(peer string, h http.Header) {
	if r.warned.Load() || h[r.header()] == nil || r.warned.Swap(true) {
		return
	}
	cmp.Or(r.Logger, slog.Default()).Warn("ignoring a forwarding header from an untrusted peer; if that is your load balancer, all its clients share one limit until you trust it",
		"header", r.header(), "peer", peer, "setting", r.Setting)
}
