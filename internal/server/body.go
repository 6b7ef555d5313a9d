package server

import (
	"io"
	"net/http"
	"time"
)

// withBodyTimeout ends a request whose body stalls. A deadline for the whole
// body would end long uploads too.
func withBodyTimeout(w http.ResponseWriter, r *http.Request, timeout time.Duration) *http.Request {
	timed := &struct {
		http.Request
		body timedBody
	}{*r, timedBody{ReadCloser: r.Body, conn: *http.NewResponseController(w), timeout: timeout}}
	timed.Body = &timed.body
	timed.body.extend() // for the server's own reading, if the handler does none
	return &timed.Request
}

type timedBody struct {
	io.ReadCloser
	conn     http.ResponseController
	timeout  time.Duration
	extended time.Time
	err      error
}

// extend moves the deadline in steps, since each move is work for the runtime.
func (b *timedBody) extend() {
	if time.Since(b.extended) > b.timeout/64 {
		b.extended = time.Now()
		_ = b.conn.SetReadDeadline(b.extended.Add(b.timeout))
	}
}

func (b *timedBody) Read(p []byte) (n int, err error) {
	// At the body's end net/http lifts the deadline. Setting it again would
	// cancel a slow response.
	if b.err == nil {
		b.extend()
		n, b.err = b.ReadCloser.Read(p)
	}
	return n, b.err
}
