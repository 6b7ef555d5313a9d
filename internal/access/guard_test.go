package access

import (
	"cmp"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

const (
	loopback, everywhere       = "127.0.0.1:8080", "0.0.0.0:8080"
	neighbour, proxy, stranger = "127.0.0.1:5", "10.0.0.1:5", "192.0.2.1:5"
	check, auth                = "POST", "GET"
)

func guard(listen, token string) *Guard {
	return NewGuard(net.TCPAddrFromAddrPort(netip.MustParseAddrPort(listen)), NewToken(token), func(peer string) bool { return peer == proxy })
}

func TestGuard(t *testing.T) {
	for name, c := range map[string]struct {
		listen, token, peer, route, headers string
		want                                int
	}{
		"curl -d":                   {loopback, "", neighbour, check, "Content-Type: application/x-www-form-urlencoded", 200},
		"by name":                   {loopback, "", neighbour, check, "Host: LocalHost.:8080", 200},
		"by IPv6":                   {loopback, "", "[::1]:5", check, "Host: [::1]:8080", 200},
		"Node's fetch":              {loopback, "", neighbour, check, "Sec-Fetch-Mode: cors", 200},
		"PowerShell":                {loopback, "", neighbour, check, "User-Agent: Mozilla/5.0 PowerShell/7", 200},
		"cross-site form":           {loopback, "", neighbour, check, "Origin: https://page.example", 403},
		"sandboxed page":            {loopback, "", neighbour, check, "Origin: null", 403},
		"page on another port":      {loopback, "", neighbour, check, "Sec-Fetch-Site: same-site", 403},
		"rebound name":              {loopback, "", neighbour, check, "Host: page.example:8080", 403},
		"name that looks local":     {loopback, "", neighbour, check, "Host: 127.0.0.1.page.example:8080", 403},
		"page behind a proxy":       {everywhere, "", proxy, check, "Origin: https://page.example|X-Forwarded-For: 192.0.2.1", 403},
		"trusted, by service name":  {everywhere, "", proxy, check, "Host: weir:8080", 200},
		"stranger":                  {everywhere, "", stranger, check, "X-Forwarded-For: 10.0.0.1", 403},
		"neighbour of an open port": {everywhere, "", neighbour, check, "", 200},
		"rebound to an open port":   {everywhere, "", neighbour, check, "Host: page.example:8080", 403},

		"auth by curl":              {loopback, "", neighbour, auth, "", 200},
		"auth typed in a browser":   {loopback, "", neighbour, auth, "Sec-Fetch-Site: none|User-Agent: Mozilla/5.0", 200},
		"auth as an image":          {loopback, "", neighbour, auth, "Sec-Fetch-Site: cross-site", 403},
		"auth as an insecure image": {loopback, "", neighbour, auth, "Host: 0.0.0.0:8080|User-Agent: Mozilla/5.0", 403},
		"auth with client's Host":   {loopback, "", neighbour, auth, "Host: shop.example|X-Forwarded-For: 192.0.2.1|Origin: https://a.example", 200},
		"auth with Host and port":   {loopback, "", neighbour, auth, "Host: shop.example:8443|X-Forwarded-Uri: /", 200},
		"auth by a rebound name":    {loopback, "", neighbour, auth, "Host: page.example:8080|X-Forwarded-For: 192.0.2.1", 403},
		"auth rebound on port 80":   {"127.0.0.1:80", "", neighbour, auth, "Host: page.example|X-Forwarded-For: 192.0.2.1", 403},
		"auth by a stranger":        {everywhere, "", stranger, auth, "X-Forwarded-For: 192.0.2.2", 403},

		"token":                   {everywhere, "t", stranger, check, "Authorization: bearer t|Host: weir.example", 200},
		"wrong token":             {everywhere, "t", stranger, check, "Authorization: Bearer tt", 401},
		"token of another scheme": {everywhere, "t", stranger, check, "Authorization: Basic t", 401},
		"no token on loopback":    {loopback, "t", neighbour, check, "", 401},
		"no token from a proxy":   {everywhere, "t", proxy, check, "", 401},
		"auth beside client's":    {everywhere, "t", stranger, auth, "Authorization: Bearer theirs|X-Weir-Token: t", 200},
		"auth by a trusted proxy": {everywhere, "t", proxy, auth, "X-Forwarded-For: 192.0.2.1", 200},
		"empty token is no token": {everywhere, "", stranger, check, "Authorization: Bearer ", 403},
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(c.route, "/", nil)
		for line := range strings.SplitSeq(c.headers, "|") {
			name, value, _ := strings.Cut(line, ": ")
			r.Header.Set(name, value)
		}
		r.RemoteAddr, r.Host = c.peer, cmp.Or(r.Header.Get("Host"), loopback)
		g, reached := guard(c.listen, c.token), false
		wrap := map[string]func(http.HandlerFunc) http.HandlerFunc{check: g.Programs, auth: g.Proxies}[c.route]
		wrap(func(http.ResponseWriter, *http.Request) { reached = true })(w, r)
		if w.Code != c.want || reached != (c.want == 200) || (w.Header().Get("WWW-Authenticate") != "") != (c.want == 401) {
			t.Errorf("%s: got %d %s, want %d", name, w.Code, w.Body, c.want)
		}
	}
}

func TestGuardForGRPC(t *testing.T) {
	for _, c := range []struct {
		token, peer, authorization string
		want                       bool
	}{
		{"", neighbour, "", true}, {"", proxy, "", true}, {"", stranger, "Bearer ", false},
		{"t", stranger, "Bearer t", true}, {"t", neighbour, "", false}, {"t", proxy, "Bearer u", false},
	} {
		if got := guard(everywhere, c.token).Allows(c.peer, c.authorization); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
