package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

type reply struct {
	status int
	header http.Header
	body   string
}

// send makes a request such as "GET /a" to the server at base, with headers
// such as "Host: a". A status of 0 means that no answer came.
func send(base, request, body string, headers ...string) reply {
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequest(method, base+path, strings.NewReader(body))
	if err != nil {
		return reply{body: err.Error()}
	}
	for _, line := range headers {
		if name, value, _ := strings.Cut(line, ": "); name == "Host" {
			req.Host = value
		} else {
			req.Header.Add(name, value)
		}
	}
	res, err := (&http.Client{Timeout: testbed.Patience}).Do(req)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer res.Body.Close()
	text, _ := io.ReadAll(res.Body)
	return reply{res.StatusCode, res.Header, string(text)}
}

func (r reply) want(t *testing.T, status int) reply {
	t.Helper()
	if r.status != status {
		t.Fatalf("got %d, want %d: %s", r.status, status, r.body)
	}
	return r
}

type answer struct {
	Allowed, Degraded, Settled, Renewed bool
	Remaining                           int64
	Receipt                             string
}

func call(t *testing.T, s *weirtest.Server, route, body string, status int) (a answer) {
	t.Helper()
	if err := json.Unmarshal([]byte(send(s.URL, "POST "+route, body).want(t, status).body), &a); err != nil {
		t.Fatal(err)
	}
	return a
}

func remaining(t *testing.T, s *weirtest.Server, rule, key string) int64 {
	t.Helper()
	return call(t, s, "/v1/check", `{"rule":"`+rule+`","key":"`+key+`","cost":0}`, 200).Remaining
}

func startApp(t *testing.T, app http.HandlerFunc) string {
	s := httptest.NewServer(app)
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s.URL
}

func sayOK(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") }

func config(t *testing.T, text string) string {
	return "--config=" + weirtest.File(t, "weir.yaml", text)
}

// patient keeps a loaded machine from looking like an outage.
const patient = "--store-timeout=30s"

// onBothStores runs test with the flag for memory, and then for a new Redis.
func onBothStores(t *testing.T, test func(t *testing.T, store string)) {
	t.Run("memory", func(t *testing.T) { test(t, "--store=memory") })
	t.Run("redis", func(t *testing.T) { test(t, "--store="+testbed.StartRedis(t).URL()) })
}

func awaitLog(t *testing.T, s *weirtest.Server, text string) {
	t.Helper()
	testbed.Eventually(t, "the log to say "+text, func() bool { return strings.Contains(s.Output(), text) })
}
