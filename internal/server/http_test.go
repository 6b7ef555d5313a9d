package server

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// pipeListener accepts one connection in memory, on which synctest's clock works.
type pipeListener struct {
	net.Listener
	conns chan net.Conn
}

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error {
	close(l.conns)
	return nil
}

// converse sends the parts with a pause after each, to a handler that reads the
// body and then works for an hour. It returns the status, or 0 for a hang-up.
func converse(t *testing.T, pause time.Duration, parts ...string) (status int, took time.Duration) {
	synctest.Test(t, func(*testing.T) {
		client, conn := net.Pipe()
		l := pipeListener{conns: make(chan net.Conn, 1)}
		l.conns <- conn
		s := HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, err := io.Copy(io.Discard, r.Body); err != nil {
				w.WriteHeader(http.StatusRequestTimeout)
				return
			}
			_, _ = r.Body.Read(make([]byte, 1)) // as http.Transport does, to be sure of the end
			if time.Sleep(time.Hour); r.Context().Err() != nil {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}), slog.New(slog.DiscardHandler))
		go func() { _ = s.Serve(l) }()
		go func() {
			for _, part := range parts {
				fmt.Fprint(client, part)
				time.Sleep(pause)
			}
		}()
		start := time.Now()
		if res, err := http.ReadResponse(bufio.NewReader(client), nil); err == nil {
			status = res.StatusCode
		}
		took = time.Since(start)
		_ = client.Close()
		s.Stop()
		time.Sleep(time.Hour) // lets the goroutines end
	})
	return status, took
}

const upload = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 3\r\n\r\n"

func TestStalledHeaderIsCutOff(t *testing.T) {
	if status, took := converse(t, 0, "GET / HTTP/1.1\r\n"); status != 0 || took != headerTimeout {
		t.Errorf("got %d after %s", status, took)
	}
}

func TestLargeHeaderIsRefused(t *testing.T) {
	if status, _ := converse(t, 0, "GET / HTTP/1.1\r\nA: "+strings.Repeat("a", 2*maxHeaderBytes)); status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("got %d", status)
	}
}

func TestStalledBodyIsCutOff(t *testing.T) {
	if status, took := converse(t, 0, upload, "a"); status != http.StatusRequestTimeout || took != bodyTimeout {
		t.Errorf("got %d after %s", status, took)
	}
}

func TestSlowUploadAndSlowAnswerAreNot(t *testing.T) {
	if status, took := converse(t, bodyTimeout-time.Second, upload, "a", "b", "c"); status != http.StatusOK {
		t.Errorf("got %d after %s", status, took)
	}
}
