package dashboard

import (
	"net/http"
	"strings"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/door"
)

// Access says who may see keys and reset them. The zero value lets nobody in.
type Access struct {
	check func(*http.Request) *door.RequestError
}

// Token lets in requests with "Authorization: Bearer" and the token. The page
// asks for it, and keeps it until its tab is closed. An empty token, as from a
// variable that was not set, lets nobody in.
func Token(token string) Access {
	want := access.NewToken(strings.TrimSpace(token))
	if want.IsZero() {
		return Access{}
	}
	return Access{func(r *http.Request) *door.RequestError {
		if want.Matches(r.Header.Get("Authorization")) {
			return nil
		}
		return &door.RequestError{Status: http.StatusUnauthorized, Detail: "The admin token is missing or wrong."}
	}}
}

// Local lets in programs on this host that ask for localhost or an IP
// address. It is for a loopback listener of its own. A proxy on the same host is
// refused if it says that it is one, but otherwise looks like any local program.
func Local() Access {
	return Access{func(r *http.Request) *door.RequestError {
		switch {
		case !clientip.Parse(r.RemoteAddr).IsLoopback() || isForwarded(r):
			return forbidden("Without an admin token, only requests made on this host are served.")
		case !access.LocalHost(r.Host):
			return forbidden("Without an admin token, the address must be localhost or 127.0.0.1.")
		default:
			return nil
		}
	}}
}

func isForwarded(r *http.Request) bool {
	for name := range r.Header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return true
		}
	}
	return false
}

// If lets in the requests that allow reports true for, such as those of the
// application's signed-in administrators.
func If(allow func(*http.Request) bool) Access {
	return Access{func(r *http.Request) *door.RequestError {
		if !allow(r) {
			return forbidden("You may not see the rate limits.")
		}
		return nil
	}}
}

// refusal returns why r is not let in, or nil if it is.
func (a Access) refusal(r *http.Request, forPage bool) *door.RequestError {
	// A link to the page, as in an alert, shows the other site nothing.
	link := forPage && r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document"
	switch {
	case a.check == nil:
		return forbidden("The dashboard and key routes are closed, since no admin token is set. For weir serve, set --admin-token.")
	case !link && isCrossSite(r):
		return forbidden("Requests made by other sites are refused.")
	default:
		return a.check(r)
	}
}

var sameOrigin = http.NewCrossOriginProtection()

// isCrossSite judges every request as a POST, since reads are private too.
func isCrossSite(r *http.Request) bool {
	return sameOrigin.Check(&http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}) != nil
}

func forbidden(detail string) *door.RequestError {
	return &door.RequestError{Status: http.StatusForbidden, Detail: detail}
}
