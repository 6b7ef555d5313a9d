// Package proxy passes admitted requests on to one upstream.
package proxy

import (
	"log"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/door"
)

// Proxy is a reverse proxy that stands behind a limiting middleware.
type Proxy struct {
	upstream  *url.URL
	trusts    func(peer string) bool
	logger    *slog.Logger
	template  httputil.ReverseProxy
	lastError atomic.Int64 // when one was logged, in Unix seconds
}

// New returns a proxy. trusts reports whether a peer's forwarding headers are
// to be passed on.
func New(upstream *url.URL, trusts func(peer string) bool, logger *slog.Logger) *Proxy {
	p := &Proxy{upstream: upstream, trusts: trusts, logger: logger}
	p.template = httputil.ReverseProxy{
		Rewrite:    p.rewrite,
		Transport:  newTransport(upstream),
		BufferPool: new(buffers),
		ErrorLog:   log.New(errorWriter{p}, "", 0),
	}
	return p
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Otherwise the server would swallow the rest of an upload as soon as the
	// upstream began to answer. In return the body must be finished here, which
	// cannot be done for a client that waits for 100 Continue.
	if r.ContentLength != 0 && r.Header["Expect"] == nil && http.NewResponseController(w).EnableFullDuplex() == nil {
		defer r.Body.Close()
	}
	x := &exchange{ReverseProxy: p.template, proxy: p, header: w.Header()}
	x.ModifyResponse, x.ErrorHandler = x.answered, x.failed
	for i, name := range limitHeaders {
		x.limits[i] = x.header[name]
		delete(x.header, name)
	}
	x.ServeHTTP(w, r)
}

// limitHeaders describe one limit between them, so they are kept or dropped together.
var limitHeaders = [...]string{door.HeaderPolicy, door.HeaderRateLimit, door.HeaderLimit, door.HeaderRemaining, door.HeaderReset}

// exchange is one request's proxy. It holds the limiter's headers back until
// the final response, since ReverseProxy clears the headers after a 1xx.
type exchange struct {
	httputil.ReverseProxy
	proxy  *Proxy
	header http.Header
	limits [len(limitHeaders)][]string
}

func (x *exchange) restoreLimits() {
	for i, name := range limitHeaders {
		if x.limits[i] != nil {
			x.header[name] = x.limits[i]
		}
	}
}

func (x *exchange) answered(res *http.Response) error {
	if res.Header["Content-Type"] == nil {
		x.header["Content-Type"] = nil // or net/http would guess one
	}
	if x.limits[0] == nil {
		return nil
	}
	x.restoreLimits()
	// Where the upstream has a limit of its own, the client hears of the tighter.
	looser := res.Header
	if res.Header[door.HeaderRemaining] != nil && door.Remaining(res.Header) < door.Remaining(x.header) {
		looser = x.header
	}
	for _, name := range limitHeaders {
		delete(looser, name)
	}
	return nil
}

func (x *exchange) failed(w http.ResponseWriter, r *http.Request, err error) {
	x.restoreLimits()
	if r.Context().Err() != nil {
		w.WriteHeader(door.Abandoned)
		return
	}
	x.proxy.logFailure(err.Error())
	door.Problem(w, http.StatusBadGateway, "The upstream server did not answer.")
}

// logFailure writes a line at most every ten seconds, whatever the traffic.
func (p *Proxy) logFailure(cause string) {
	now, last := time.Now().Unix(), p.lastError.Load()
	if now-last >= 10 && p.lastError.CompareAndSwap(last, now) {
		p.logger.Error("a request to the upstream failed", "upstream", p.upstream.String(), "error", cause)
	}
}

type errorWriter struct{ *Proxy }

func (w errorWriter) Write(line []byte) (int, error) {
	w.logFailure(strings.TrimSpace(string(line)))
	return len(line), nil
}

const bufferSize = 32 << 10

// buffers pools arrays, because putting a slice in a sync.Pool allocates.
type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
