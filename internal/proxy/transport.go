package proxy

import (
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

func newTransport(_ *url.URL) http.RoundTripper {
	return &http.Transport{
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		MaxIdleConnsPerHost:    maxIdle,
		IdleConnTimeout:        idleTimeout,
		ExpectContinueTimeout:  time.Second,
		MaxResponseHeaderBytes: maxResponseHeader,
		DisableCompression:     true, // or it would add Accept-Encoding
	}
}
