package door

import (
	"bufio"
	"io"
	"net"
	"net/http"
)

// statusWriter reports a response's final status once, before the client can
// see it, so that the client's next request meets a settled limit.
type statusWriter struct {
	http.ResponseWriter
	onStatus func(status int)
}

func (w *statusWriter) report(status int) {
	if onStatus := w.onStatus; onStatus != nil {
		w.onStatus = nil
		onStatus(status)
	}
}

func (w *statusWriter) WriteHeader(status int) {
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
		w.report(status)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Write(p []byte) (int, error) {
	w.report(http.StatusOK)
	return w.ResponseWriter.Write(p)
}

// ReadFrom keeps sendfile in use once the status is written, as it is by
// http.ServeContent.
func (w *statusWriter) ReadFrom(r io.Reader) (int64, error) {
	if w.onStatus != nil {
		// If r turns out to be empty, the handler can still choose a status.
		return io.Copy(struct{ io.Writer }{w}, r)
	}
	return io.Copy(w.ResponseWriter, r)
}

// Flush is for handlers that assert http.Flusher, which has no error to give.
func (w *statusWriter) Flush() { _ = w.FlushError() }

// FlushError is what http.ResponseController prefers.
func (w *statusWriter) FlushError() error {
	w.report(http.StatusOK)
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// Hijack counts as an upgrade.
func (w *statusWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, rw, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil {
		w.report(http.StatusSwitchingProtocols)
	}
	return conn, rw, err
}

// Unwrap lets http.ResponseController reach the rest.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
