package clientip

import (
	"fmt"
	"net/netip"
	"strings"
)

// Parse reads an address that may carry a port, brackets or a zone. Mapped
// IPv4 becomes IPv4. The result is invalid if s is no address.
func Parse(s string) netip.Addr {
	addr, _ := parse(s)
	return addr
}

func parse(s string) (addr netip.Addr, text string) {
	text = host(s)
	addr, _ = netip.ParseAddr(text)
	if addr.Is6() {
		addr = addr.Unmap().WithZone("")
	}
	return addr, text
}

// host drops an address's port and brackets.
func host(s string) string {
	if rest, ok := strings.CutPrefix(s, "["); ok {
		s, _, _ = strings.Cut(rest, "]")
	} else if colon := strings.IndexByte(s, ':'); colon >= 0 && strings.IndexByte(s[colon+1:], ':') < 0 {
		s = s[:colon]
	}
	return s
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

// lastHop cuts the nearest proxy's entry off a header's line.
func (r *Resolver) lastHop(line string) (rest, entry string) {
	if r.Header != "Forwarded" {
		comma := strings.LastIndexByte(line, ',')
		return line[:max(comma, 0)], strings.TrimSpace(line[comma+1:])
	}
	rest, element := cutLastUnquoted(line, ',')
	if element == "" {
		return rest, ""
	}
	for element != "" {
		var pair string
		element, pair = cutLastUnquoted(element, ';')
		if name, value, _ := strings.Cut(pair, "="); strings.EqualFold(name, "for") && value != `""` && value != "" {
			return rest, strings.Trim(value, `"`)
		}
	}
	return rest, "unknown" // RFC 7239's word for a hop that is not named
}

// cutLastUnquoted cuts s at its last sep outside quotes. A proxy quotes the Host
// that the client chose, so a sep in there must not start an entry. Reading from
// the end means that a quote left open by the client cannot hide the proxy's.
func cutLastUnquoted(s string, sep byte) (before, after string) {
	quoted := false
	for i := len(s) - 1; i >= 0; i-- {
		switch {
		case s[i] == '"' && (!quoted || i == 0 || s[i-1] != '\\'):
			quoted = !quoted
		case s[i] == sep && !quoted:
			return s[:i], strings.TrimSpace(s[i+1:])
		}
	}
	return "", strings.TrimSpace(s)
}
