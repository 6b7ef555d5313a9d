package access

import (
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/door"
)

// TokenHeader carries the token where Authorization is the client's own.
const TokenHeader = "X-Weir-Token"

// Guard admits the callers of a listener through which anyone's quota can be
// spent. With a token they must present it. Without one they must be on this
// machine or trusted, and must not be a web page.
type Guard struct {
	token    Token
	trusts   func(peer string) bool
	loopback bool
	port     string
}

// NewGuard returns the guard of the TCP listener at addr. trusts reports whether
// a peer is a trusted proxy.
func NewGuard(addr net.Addr, token Token, trusts func(peer string) bool) *Guard {
	return &Guard{token, trusts, Loopback(addr), strconv.Itoa(addr.(*net.TCPAddr).Port)}
}

var (
	errToken = &door.RequestError{Status: http.StatusUnauthorized,
		Detail: "The token is missing or wrong. Send it as Authorization: Bearer, or in " + TokenHeader + "."}
	errPeer = &door.RequestError{Status: http.StatusForbidden,
		Detail: "This address is not in trusted_proxies, and the server has no --token."}
	errPage = &door.RequestError{Status: http.StatusForbidden,
		Detail: "Web pages may not call this API."}
	errHost = &door.RequestError{Status: http.StatusForbidden,
		Detail: "Without --token, this server answers only to localhost or an IP address as its Host."}
)

// Allows reports whether a caller that cannot be a web page, as over gRPC, is admitted.
func (g *Guard) Allows(remoteAddr, authorization string) bool {
	if !g.token.IsZero() {
		return g.token.Matches(authorization)
	}
	return clientip.Parse(remoteAddr).IsLoopback() || g.trusts(remoteAddr)
}

// Programs guards a route that applications call.
func (g *Guard) Programs(next http.HandlerFunc) http.HandlerFunc {
	return guarded(next, func(r *http.Request) *door.RequestError { return g.refusal(r, false) })
}

// Proxies guards a route that proxies call with their client's headers. A
// trusted proxy needs no token there, since not all can add one.
func (g *Guard) Proxies(next http.HandlerFunc) http.HandlerFunc {
	return guarded(next, func(r *http.Request) *door.RequestError { return g.refusal(r, true) })
}

func guarded(next http.HandlerFunc, refusal func(*http.Request) *door.RequestError) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := refusal(r)
		if err == nil {
			next(w, r)
			return
		}
		if err == errToken {
			w.Header().Set("Www-Authenticate", `Bearer realm="weir"`)
		}
		door.Fail(w, err)
	}
}

func (g *Guard) refusal(r *http.Request, forProxies bool) *door.RequestError {
	hasToken := !g.token.IsZero()
	if hasToken && (g.token.Matches(r.Header.Get("Authorization")) || g.token.Is(r.Header.Get(TokenHeader))) {
		return nil
	}
	trusted := g.trusts(r.RemoteAddr)
	switch {
	case hasToken && (!forProxies || !trusted):
		return errToken
	case !trusted && !clientip.Parse(r.RemoteAddr).IsLoopback():
		return errPeer
	case fromPage(r) && (!forProxies || !relayed(r.Header)):
		return errPage
	case trusted && !g.loopback, LocalHost(r.Host):
		return nil
	// A page that has pointed its own name at us can add any header, but its
	// Host has our port. The Host that a proxy passes on has the proxy's.
	case forProxies && !g.hasOurPort(r.Host):
		return nil
	default:
		return errHost
	}
}

// fromPage reports whether a browser sent the request for a page, and not for
// an address that its user typed.
func fromPage(r *http.Request) bool {
	if r.Header["Origin"] != nil {
		return true
	}
	if site := r.Header["Sec-Fetch-Site"]; site != nil {
		return site[0] != "none"
	}
	// A GET for an address such as http://0.0.0.0 has neither header.
	return r.Method != http.MethodPost && strings.HasPrefix(r.UserAgent(), "Mozilla/")
}

// relayed reports whether there are headers that a page cannot add to a request
// for another site.
func relayed(h http.Header) bool {
	return h["X-Forwarded-For"] != nil || h["X-Forwarded-Uri"] != nil || h["X-Forwarded-Method"] != nil || h["X-Forwarded-Host"] != nil
}

func (g *Guard) hasOurPort(host string) bool {
	port := (&url.URL{Host: host}).Port()
	return port == g.port || port == "" && g.port == "80"
}
