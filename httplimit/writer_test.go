package httplimit_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/testbed"
)

// behindEach runs test against a real server with each way in which the
// middleware passes a request on. Each allows one request at a time.
func behindEach(t *testing.T, handler http.HandlerFunc, test func(t *testing.T, s *httptest.Server, whileOpen func())) {
	for _, c := range []struct {
		name      string
		limit     weir.Limit
		opts      []httplimit.Option
		whileOpen int64 // what remains once the client has the status
		after     int64 // and once the request is over
	}{
		{"rate", hourly(1), nil, 0, 0},
		{"concurrency", oneAtATime, nil, 0, 1},
		{"CountStatus", hourly(1), []httplimit.Option{httplimit.CountStatus(401)}, 1, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := newLimiter(t, "l", c.limit)
			s := httptest.NewServer(httplimit.Middleware(l, c.opts...)(handler))
			defer s.Close()
			test(t, s, func() { expectRemaining(t, l, "127.0.0.1", c.whileOpen) })
			testbed.Eventually(t, "the request to be settled", func() bool {
				d, err := l.Peek(t.Context(), "127.0.0.1")
				return err == nil && d.Remaining == c.after
			})
		})
	}
}

func fetch(t *testing.T, s *httptest.Server) *http.Response {
	t.Helper()
	s.Client().Timeout = testbed.Patience
	resp, err := s.Client().Get(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	if resp.StatusCode != http.StatusOK || resp.Header.Get("RateLimit") == "" {
		t.Errorf("got %s, %v", resp.Status, resp.Header)
	}
	return resp
}

func TestStreaming(t *testing.T) {
	behindEach(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		_, _ = io.WriteString(w, "data: first\n")
		rc := http.NewResponseController(w)
		deadline := time.Now().Add(testbed.Patience)
		for _, err := range []error{rc.SetReadDeadline(deadline), rc.SetWriteDeadline(deadline), rc.EnableFullDuplex(), rc.Flush()} {
			if err != nil {
				t.Errorf("ResponseController: %v", err)
			}
		}
		<-r.Context().Done()
	}, func(t *testing.T, s *httptest.Server, whileOpen func()) {
		resp := fetch(t, s)
		defer resp.Body.Close()
		if line, err := bufio.NewReader(resp.Body).ReadString('\n'); line != "data: first\n" {
			t.Errorf("got %q, %v", line, err)
		}
		whileOpen()
	})
}

func TestServeContent(t *testing.T) {
	content := strings.Repeat("weir", 100_000)
	behindEach(t, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "a.txt", time.Time{}, strings.NewReader(content))
	}, func(t *testing.T, s *httptest.Server, _ func()) {
		resp := fetch(t, s)
		defer resp.Body.Close()
		if body, err := io.ReadAll(resp.Body); string(body) != content {
			t.Errorf("got %d bytes, %v", len(body), err)
		}
	})
}

func TestWebSocket(t *testing.T) {
	behindEach(t, func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = conn.CloseNow() }()
		for {
			kind, message, err := conn.Read(r.Context())
			if err != nil || conn.Write(r.Context(), kind, message) != nil {
				return
			}
		}
	}, func(t *testing.T, s *httptest.Server, whileOpen func()) {
		conn, resp, err := websocket.Dial(t.Context(), s.URL, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(websocket.StatusNormalClosure, "")
		if resp.Header.Get("RateLimit") == "" {
			t.Errorf("headers: %v", resp.Header)
		}
		if err := conn.Write(t.Context(), websocket.MessageText, []byte("ping")); err != nil {
			t.Fatal(err)
		}
		if _, echo, err := conn.Read(t.Context()); string(echo) != "ping" {
			t.Errorf("got %q, %v", echo, err)
		}
		whileOpen()
	})
}
