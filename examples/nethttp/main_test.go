package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
)

func TestEachLimitDeniesInTurn(t *testing.T) {
	handler, err := newHandler(weir.WithClock(new(testbed.Clock).Now))
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		token, path string
		passes      int
		thenDenies  string
	}{
		{"alice-token", "/search", 3, "search"},
		{"bob-token", "/search", 0, "search"},
		{"alice-token", "/", 2, "per-user"},
		{"bob-token", "/", 5, "per-user"},
		{"made-up", "/", 2, "global"},
		{"alice-token", "/healthz", 20, ""},
	} {
		for i := range step.passes + 1 {
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, step.path, nil)
			r.Header.Set("Authorization", "Bearer "+step.token)
			handler.ServeHTTP(w, r)
			status, body := http.StatusOK, ""
			if i == step.passes && step.thenDenies != "" {
				status, body = http.StatusTooManyRequests, `["`+step.thenDenies+`"]`
			}
			if w.Code != status || !strings.Contains(w.Body.String(), body) {
				t.Fatalf("%+v, request %d: got %d %s", step, i+1, w.Code, w.Body)
			}
		}
	}
}
