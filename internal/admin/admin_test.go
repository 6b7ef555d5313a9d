package admin

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"127.0.0.1:8090":              "http://127.0.0.1:8090" + PeekPath,
		":8090":                       "http://127.0.0.1:8090" + PeekPath,
		"0.0.0.0:8090":                "http://127.0.0.1:8090" + PeekPath,
		"[::]:8090":                   "http://127.0.0.1:8090" + PeekPath,
		"HTTPS://api.example/limits/": "https://api.example/limits" + PeekPath,
		"redis://api.example":         "",
		"no such:thing":               "",
		"":                            "",
	} {
		var got string
		if c, err := NewClient(address, ""); err == nil {
			got = c.base.JoinPath(PeekPath).String()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", address, got, want)
		}
	}
}

func TestAnotherServerIsNeverTakenForSuccess(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"empty object": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) },
		"page":         func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) },
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("the key followed a redirect")
			}
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
	} {
		server := httptest.NewServer(handler)
		c, _ := NewClient(server.URL, "")
		if _, err := c.Reset(t.Context(), "login", "alice"); !errors.Is(err, ErrNoServer) {
			t.Errorf("%s: got %v", name, err)
		}
		server.Close()
	}
}

func TestText(t *testing.T) {
	a := Answer{Rule: "api", Key: "a\x1b[2J", InUse: true, Limits: []State{
		{Limit: "5/min", Capacity: 5, LockedOut: true, RetryAfter: 89.2, ResetAfter: 89.2},
		{Plan: "pro\n", Limit: "9/s", Capacity: 9, Remaining: 9, Allowed: true, Degraded: true},
		{Override: true, Limit: "unlimited", Unlimited: true, Allowed: true},
	}}
	const want = `Key "a\x1b[2J" of rule "api":
  5/min: locked out for 1m30s, 0 of 5 left, full again in 1m30s
  "9/s (plan pro\n)": allowed, 9 of 9 left (a best effort: the store is degraded)
  unlimited (override): allowed
`
	if got := a.Peeked(); got != want {
		t.Errorf("got\n%s", got)
	}
	if a.InUse = false; !strings.Contains(a.Cleared(), "nothing to reset") {
		t.Errorf("an unused key gives %s", a.Cleared())
	}
}
