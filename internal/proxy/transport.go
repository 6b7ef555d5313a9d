package proxy

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	connectTimeout    = 10 * time.Second
	idleTimeout       = 90 * time.Second
	maxIdle           = 1024
	maxResponseHeader = 1 << 20
)

func newTransport(upstream *url.URL) http.RoundTripper {
	general := &http.Transport{
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		MaxIdleConnsPerHost:    maxIdle,
		IdleConnTimeout:        idleTimeout,
		ExpectContinueTimeout:  time.Second,
		MaxResponseHeaderBytes: maxResponseHeader,
		DisableCompression:     true, // or it would add Accept-Encoding
	}
	if upstream.Scheme != "http" || !canProbe {
		return general
	}
	return &direct{general: general, addr: net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), "80"))}
}
