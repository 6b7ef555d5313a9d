package policy

import (
	"net/http"
	"net/netip"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/door"
)

// kind is a sort of thing that a request has.
type kind uint8

// From kindHeader on they take a name, and up to kindJSON they may be secrets.
const (
	kindIP kind = iota
	kindGlobal
	kindPath
	kindMethod
	kindHost
	kindHeader
	kindQuery
	kindCookie
	kindForm
	kindJSON
	kindValue
)

var kindNames = []string{"ip", "global", "path", "method", "host", "header", "query", "cookie", "form", "json", "value"}

func (k kind) named() bool  { return k >= kindHeader }
func (k kind) secret() bool { return k >= kindHeader && k <= kindJSON }
func (k kind) inBody() bool { return k == kindForm || k == kindJSON }

// source is where one part of a key, or a plan, comes from.
type source struct {
	field
	what  string                     // names it to a client
	value func(*http.Request) string // for kindValue, unless it is missing
}

// read returns the request's value in its one spelling, or "" if it has none.
func (s *source) read(q *request) (string, error) {
	var few [2]string
	values := few[:0]
	switch s.kind {
	case kindIP:
		return q.client.Key, nil
	case kindPath:
		q.spellPath()
		return q.paths[0], nil
	case kindGlobal, kindMethod:
		return s.normalize(q.http.Method), nil
	case kindHost:
		return s.normalize(q.http.Host), nil
	case kindValue:
		if s.value == nil {
			return "", nil
		}
		return s.value(q.http), nil
	case kindHeader:
		values = append(values, q.http.Header[s.name]...)
	case kindQuery:
		values = appendParameters(values, q.http.URL.RawQuery, s.name)
	case kindCookie:
		values = appendCookies(values, q.http.Header["Cookie"], s.name)
	default:
		var err error
		if values, err = q.fields(s); err != nil {
			return "", err
		}
	}
	for i := range values {
		values[i] = s.normalize(values[i])
	}
	return door.Single(s.what, values)
}

// normalize makes one of the spellings that applications take to be the same.
// Addresses are the resolver's job.
func (s *source) normalize(value string) string {
	switch s.kind {
	case kindGlobal:
		return "global"
	case kindPath:
		return door.CleanPath(value)
	case kindMethod:
		if value = strings.ToUpper(value); value == http.MethodHead {
			return http.MethodGet
		}
	case kindHost:
		return cleanHost(value)
	case kindHeader:
		if s.name == "Authorization" {
			return cleanCredentials(value)
		}
	case kindForm, kindJSON:
		return foldAccount(value)
	}
	return value
}

// cleanCredentials turns "bearer  x" into "Bearer x".
func cleanCredentials(value string) string {
	space := strings.IndexAny(value, " \t")
	if space < 0 {
		return value
	}
	scheme, rest := http.CanonicalHeaderKey(value[:space]), strings.TrimSpace(value[space:])
	if scheme == value[:space] && value[space] == ' ' && rest == value[space+1:] {
		return value
	}
	return scheme + " " + rest
}

// foldAccount drops what applications ignore in an account's name: surrounding
// space, letter case, and compatibility forms such as full-width letters.
func foldAccount(name string) string {
	name = strings.TrimFunc(norm.NFKC.String(name), func(r rune) bool { return r <= ' ' || r == '\uFEFF' || unicode.IsSpace(r) })
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, name)
}

// parseClient reads an address, with or without a port, or an IPv6 client's key.
// Unlike clientip.Parse it takes nothing else, so "10.0.0.1:alice" stays text.
func parseClient(text string, clients *clientip.Resolver) netip.Addr {
	if !strings.ContainsAny(text, ".:") {
		return netip.Addr{}
	}
	addr, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	if err != nil {
		if withPort, err := netip.ParseAddrPort(text); err == nil {
			addr = withPort.Addr()
		} else if p, err := netip.ParsePrefix(text); err == nil && p.Addr().Is6() && p.Bits() == clients.IPv6Bits {
			addr = p.Addr()
		}
	}
	return addr.Unmap().WithZone("")
}
