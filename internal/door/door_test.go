package door

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
)

func TestSecondsRoundsUp(t *testing.T) {
	for wait, want := range map[time.Duration]int64{
		0: 0, time.Microsecond: 1, 200 * time.Millisecond: 1, 2 * time.Second: 2, 2001 * time.Millisecond: 3,
		math.MaxInt64: 9223372037,
	} {
		if got := Seconds(wait); got != want {
			t.Errorf("%s: got %d, want %d", wait, got, want)
		}
	}
}

func TestCleanPath(t *testing.T) {
	for want, paths := range map[string][]string{
		"/":      {"", "/", "//", "/..", "/;x"},
		"/api/a": {"/api/a/", "/API/A", "//api///a", "/x/../api/./a", "/api;v=1/a;b", "/x/..;/api/a", `\api\a`, "api/a"},
	} {
		for _, p := range paths {
			if got := CleanPath(p); got != want {
				t.Errorf("%q: got %q, want %q", p, got, want)
			}
		}
	}
}

func TestSortsOfKeyNeverMeet(t *testing.T) {
	secret, _ := HeaderKey("", []string{"alice"})
	address, long := AddressKey("192.0.2.1"), strings.Repeat("x", 1000)
	seen := map[string]bool{}
	for _, key := range []string{
		ValueKey("alice"), secret, ValueKey(secret), address, ValueKey(address), ValueKey("192.0.2.1"),
		ValueKey(long), ValueKey(long + "y"),
	} {
		if seen[key] || len(key) > maxPlainKey {
			t.Errorf("%q is shared or too long", key)
		}
		seen[key] = true
	}
}

func TestANameStaysText(t *testing.T) {
	limiter, err := weir.New("a\"\\\r\n%é", weir.Limit{Per: time.Second})
	if err != nil {
		t.Fatal(err)
	}
	const want = "a%22%5C%0D%0A%25%C3%A9"
	w := httptest.NewRecorder()
	Request{Checks: []weir.Check{{Limiter: limiter}}}.Serve(w, httptest.NewRequest(http.MethodGet, "/", nil), nil, nil)
	if got := w.Header().Get(HeaderPolicy); got != `"`+want+`";q=0;w=1` {
		t.Errorf("policy: %s", got)
	}
	var body struct {
		Violated []string `json:"violated-policies"`
	}
	if err := json.Unmarshal(w.Body.Bytes(), &body); err != nil || len(body.Violated) != 1 || body.Violated[0] != want {
		t.Errorf("body %s: %v", w.Body, err)
	}
}

func TestFail(t *testing.T) {
	for _, c := range []struct {
		err              error
		status           int
		retryAfter, body string
	}{
		{
			fmt.Errorf("wrapped: %w", &RequestError{http.StatusBadRequest, `a "quoted" detail`}), 400, "",
			`{"type":"about:blank","title":"Bad Request","status":400,"detail":"a \"quoted\" detail"}`,
		},
		{
			errors.New("an internal address"), 503, "1",
			`{"type":"https://iana.org/assignments/http-problem-types#temporary-reduced-capacity",` +
				`"title":"Service Unavailable","status":503,"detail":"The rate limiter cannot decide at the moment."}`,
		},
	} {
		w := httptest.NewRecorder()
		Fail(w, c.err)
		if w.Code != c.status || w.Header().Get(HeaderRetryAfter) != c.retryAfter || w.Body.String() != c.body+"\n" {
			t.Errorf("%v: got %d %v %s", c.err, w.Code, w.Header(), w.Body)
		}
	}
}

func TestAStatusDoesNotReleaseALease(t *testing.T) {
	limiter, err := weir.New("slots", weir.Limit{Algorithm: weir.Concurrency, Count: 1})
	if err != nil {
		t.Fatal(err)
	}
	q := Request{Checks: []weir.Check{{Limiter: limiter, Reserve: true}}, CountStatus: [][]int{{401}}}
	held := false
	q.Serve(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusOK)
		d, err := limiter.Peek(r.Context(), "")
		held = err == nil && !d.Allowed
	}), nil)
	if !held {
		t.Error("the lease was not held while the body was written")
	}
}
