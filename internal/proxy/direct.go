package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

// maxDirectBody fits a socket's buffer, so sending it never waits for the upstream.
const maxDirectBody = 8 << 10

// direct sends small requests on the caller's own goroutine. http.Transport
// hands each request to two others, which costs more than the limiting does. It
// still gets those that must write and read at once: uploads and upgrades.
type direct struct {
	general *http.Transport
	addr    string

	mu   sync.Mutex
	idle []*conn // the most recently used is last
}

func (d *direct) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.ContentLength < 0 || req.ContentLength > maxDirectBody || req.Header["Upgrade"] != nil || req.Header["Expect"] != nil || req.Method == http.MethodConnect {
		return d.general.RoundTrip(req)
	}
	if req.Body != nil {
		// Request.Write sends a body that is in memory in one packet with the header.
		whole := make([]byte, req.ContentLength)
		if _, err := io.ReadFull(req.Body, whole); err != nil {
			return nil, err
		}
		req.Body = io.NopCloser(bytes.NewReader(whole))
	}
	if c := d.take(); c != nil {
		res, err := c.roundTrip(req)
		// The upstream may have been closing the connection just as we wrote.
		if !errors.Is(err, errNoAnswer) || !repeatable(req) {
			return res, err
		}
	}
	socket, err := d.general.DialContext(req.Context(), "tcp", d.addr)
	if err != nil {
		return nil, err
	}
	return newConn(socket, d).roundTrip(req)
}

func repeatable(req *http.Request) bool {
	return (req.Method == http.MethodGet || req.Method == http.MethodHead) && req.Body == nil && req.Context().Err() == nil
}

// take returns an idle connection that is still good, or nil.
func (d *direct) take() *conn {
	for {
		d.mu.Lock()
		last := len(d.idle) - 1
		if last < 0 {
			d.mu.Unlock()
			return nil
		}
		c := d.idle[last]
		d.idle = slices.Delete(d.idle, last, last+1)
		d.mu.Unlock()
		// Bytes that nobody asked for must not become the next client's answer.
		if c.quiet() {
			return c
		}
		c.close()
	}
}

func (d *direct) put(c *conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.idle) == maxIdle {
		c.close()
		return
	}
	d.idle = append(d.idle, c)
	if c.expiry == nil {
		c.expiry = time.AfterFunc(idleTimeout, func() { d.expire(c) })
	} else {
		c.expiry.Reset(idleTimeout)
	}
}

// expire closes c unless it is in use.
func (d *direct) expire(c *conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := slices.Index(d.idle, c); i >= 0 {
		d.idle = slices.Delete(d.idle, i, i+1)
		c.close()
	}
}
