package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"time"
)

var errNoAnswer = errors.New("the connection ended before any answer")

// conn is one of direct's connections. It serves one request at a time.
type conn struct {
	socket net.Conn
	pool   *direct
	budget io.LimitedReader // bounds a response's header
	r      *bufio.Reader
	w      *bufio.Writer
	quiet  func() bool // reports whether it is open, with nothing to read
	abort  func()
	expiry *time.Timer
}

func newConn(socket net.Conn, pool *direct) *conn {
	c := &conn{socket: socket, pool: pool, budget: io.LimitedReader{R: socket}, w: bufio.NewWriter(socket), quiet: newProbe(socket)}
	c.r = bufio.NewReader(&c.budget)
	c.abort = func() { _ = socket.Close() }
	return c
}

func (c *conn) close() {
	c.abort()
	if c.expiry != nil {
		c.expiry.Stop()
	}
}

func (c *conn) roundTrip(req *http.Request) (*http.Response, error) {
	detach := context.AfterFunc(req.Context(), c.abort)
	res, err := c.exchange(req)
	if err != nil {
		detach()
		c.close()
		return nil, err
	}
	res.Body = &body{from: res.Body, conn: c, ctx: req.Context(), detach: detach, last: res.Close}
	return res, nil
}

// exchange sends the request, and reads up to the final response's body.
func (c *conn) exchange(req *http.Request) (*http.Response, error) {
	c.budget.N = maxResponseHeader
	if err := req.Write(c.w); err != nil {
		return nil, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	_ = c.w.Flush() // if that fails, so does the read, unless an answer came first
	if _, err := c.r.Peek(1); err != nil {
		return nil, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	for {
		res, err := http.ReadResponse(c.r, req)
		switch {
		case err != nil:
			return nil, err
		case res.StatusCode >= http.StatusOK:
			c.budget.N = math.MaxInt64
			return res, nil
		case res.StatusCode < http.StatusContinue || res.StatusCode == http.StatusSwitchingProtocols:
			return nil, fmt.Errorf("unexpected status %d", res.StatusCode)
		}
		// ReverseProxy relays 1xx responses from this hook, which cannot fail.
		_ = httptrace.ContextClientTrace(req.Context()).Got1xxResponse(res.StatusCode, textproto.MIMEHeader(res.Header))
	}
}

// body gives its connection back once it has been read to the end.
type body struct {
	from   io.Reader
	conn   *conn
	ctx    context.Context
	detach func() bool
	last   bool  // the upstream closes the connection after this response
	err    error // set once conn is no longer ours
}

func (b *body) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.from.Read(p)
	if err != nil {
		b.finish(err)
	}
	return n, b.err
}

func (b *body) Close() error {
	if b.err == nil {
		b.finish(http.ErrBodyReadAfterClose)
	}
	return nil
}

func (b *body) finish(err error) {
	b.err = err
	switch attached := b.detach(); {
	case attached && errors.Is(err, io.EOF) && !b.last && b.conn.r.Buffered() == 0:
		b.conn.pool.put(b.conn)
		return
	case !attached && !errors.Is(err, io.EOF):
		b.err = b.ctx.Err() // the client left, which is no fault of the upstream
	}
	b.conn.close()
}
