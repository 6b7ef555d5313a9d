package proxy

import (
	"cmp"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
)

// rewrite points the request at the upstream, and changes nothing else but the
// forwarding headers.
func (p *Proxy) rewrite(pr *httputil.ProxyRequest) {
	in, out := pr.In, pr.Out
	out.URL.Scheme, out.URL.Host, out.URL.User = p.upstream.Scheme, p.upstream.Host, nil
	out.URL.RawQuery = in.URL.RawQuery // ReverseProxy drops what it cannot parse
	keepPath(out.URL, in)
	p.forward(out.Header, in)
}

// keepPath stops net/url from spelling the path anew, as it does one that holds
// a byte such as '|'.
func keepPath(u *url.URL, in *http.Request) {
	sent, _, _ := strings.Cut(in.RequestURI, "?")
	switch {
	case !strings.HasPrefix(sent, "/") || sent == u.EscapedPath():
	case strings.HasPrefix(sent, "//"): // would be read as a host, so use the absolute form
		u.Opaque = "//" + cmp.Or(in.Host, u.Host) + sent
	default:
		u.Opaque = sent
	}
}

// forward tells the upstream who the client is. What an untrusted peer says of
// that is dropped, since the upstream will believe whatever comes from here.
func (p *Proxy) forward(h http.Header, in *http.Request) {
	peer, _, _ := net.SplitHostPort(in.RemoteAddr)
	values := []string{peer, in.Host, "http"}
	h["X-Forwarded-For"], h["X-Forwarded-Host"], h["X-Forwarded-Proto"] = values[0:1:1], values[1:2:2], values[2:3:3]
	if !p.trusts(in.RemoteAddr) {
		delete(h, "X-Real-Ip")
		return
	}
	if hops := in.Header["X-Forwarded-For"]; hops != nil {
		values[0] = strings.Join(hops, ", ") + ", " + peer
	}
	for _, name := range [...]string{"Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if said := in.Header[name]; said != nil {
			h[name] = said
		}
	}
}
