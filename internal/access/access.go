// Package access decides who may call Weir's own listeners.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/url"
	"strings"

	"github.com/weir/weir/internal/clientip"
)

// Token is a secret that callers must present. The zero Token matches nothing.
type Token struct{ sum [sha256.Size]byte }

// NewToken returns the token for secret, or the zero Token if that is empty.
func NewToken(secret string) Token {
	if secret = strings.TrimSpace(secret); secret == "" { // as HTTP does with a header
		return Token{}
	}
	return Token{sha256.Sum256([]byte(secret))}
}

// IsZero reports whether there is no token.
func (t Token) IsZero() bool { return t == Token{} }

// Is reports whether secret is the token. Comparing digests hides its length too.
func (t Token) Is(secret string) bool {
	sum := sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(sum[:], t.sum[:]) == 1
}

// Matches reports whether an Authorization header bears the token.
func (t Token) Matches(authorization string) bool {
	scheme, secret, _ := strings.Cut(authorization, " ")
	return strings.EqualFold(scheme, "Bearer") && t.Is(strings.TrimSpace(secret))
}

// Loopback reports whether only this machine can reach a listener at addr.
func Loopback(addr net.Addr) bool { return clientip.Parse(addr.String()).IsLoopback() }

// LocalHost reports whether a Host header is localhost or an address. Any other
// name may be a web page's own, pointed at this machine by its DNS.
func LocalHost(host string) bool {
	if host == "" || clientip.Parse(host).IsValid() {
		return true
	}
	name := strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
	return name == "localhost" || strings.HasSuffix(name, ".localhost")
}
