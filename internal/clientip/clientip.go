// Package clientip works out which client a request came from, for every door.
package clientip

import (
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
	forwarded := h[r.header()]
	// A peer without an address is a program on this host.
	if r.Trusts(addr) || !addr.IsValid() && len(r.Trusted) > 0 && (peer == "" || peer == "@") {
		return r.behindProxy(addr, text, forwarded)
	}
	if forwarded != nil && !r.warned.Load() && !r.warned.Swap(true) {
		r.warn(text)
	}
	return Client{Addr: addr, Key: r.key(addr, text)}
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
			comma := strings.LastIndexByte(line, ',')
			entry := strings.TrimSpace(line[comma+1:])
			line = line[:max(comma, 0)]
			if entry == "" {
				continue
			}
			if r.Header == "Forwarded" {
				entry = forParameter(entry)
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

// forParameter picks the client out of an RFC 7239 element.
func forParameter(element string) string {
	for pair := range strings.SplitSeq(element, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
			return strings.Trim(value, `"`)
		}
	}
	return ""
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
	case r.IPv6Bits == 0:
		return netip.PrefixFrom(addr, DefaultIPv6Bits).Masked().String()
	default:
		return netip.PrefixFrom(addr, r.IPv6Bits).Masked().String()
	}
}

func (r *Resolver) header() string {
	if r.Header == "" {
		return DefaultHeader
	}
	return r.Header
}

func (r *Resolver) warn(peer string) {
	logger := r.Logger
	if logger == nil {
		logger = slog.Default()
	}
	logger.Warn("ignoring a forwarding header from an untrusted peer; if that is your load balancer, all its clients share one limit until you trust it",
		"header", r.header(), "peer", peer, "setting", r.Setting)
}

// Parse reads an address that may carry a port, brackets or a zone. Mapped
// IPv4 becomes IPv4. The result is invalid if s is no address.
func Parse(s string) netip.Addr {
	addr, _ := parse(s)
	return addr
}

func parse(s string) (addr netip.Addr, host string) {
	host = s
	if rest, ok := strings.CutPrefix(s, "["); ok {
		host, _, _ = strings.Cut(rest, "]")
	} else if colon := strings.IndexByte(s, ':'); colon >= 0 && strings.IndexByte(s[colon+1:], ':') < 0 {
		host = s[:colon]
	}
	addr, _ = netip.ParseAddr(host)
	if addr.Is6() {
		addr = addr.Unmap().WithZone("")
	}
	return addr, host
}

// ParsePrefix reads a network such as 10.0.0.0/8, or a single address.
func ParsePrefix(s string) (netip.Prefix, error) {
	s = strings.TrimSpace(s)
	p, err := netip.ParsePrefix(s)
	if addr, addrErr := netip.ParseAddr(s); addrErr == nil {
		p, err = netip.PrefixFrom(addr.WithZone(""), addr.BitLen()), nil
	}
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("%q is not an address or a network such as 10.0.0.0/8", s)
	}
	if p.Addr().Is4In6() && p.Bits() >= 96 {
		p = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-96)
	}
	return p.Masked(), nil
}
