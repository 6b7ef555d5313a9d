package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestEveryFrameworkLimitsAlike(t *testing.T) {
	for name, newRouter := range routers {
		t.Run(name, func(t *testing.T) {
			l, err := newLimits()
			if err != nil {
				t.Fatal(err)
			}
			server := httptest.NewServer(newRouter(l))
			defer server.Close()
			for _, step := range []struct {
				password      string // none for GET /
				times, status int
				bodyEnds      string
			}{
				{"right", 4, 200, ""},
				{"wrong", 3, 401, ""},
				{"right", 1, 429, `["login"]}` + "\n"},
				{"", 2, 200, "hello"},
				{"", 1, 429, `["per-address"]}` + "\n"},
			} {
				for range step.times {
					resp, body := request(t, server, step.password)
					if resp.StatusCode != step.status || !strings.HasSuffix(body, step.bodyEnds) || strings.Count(body, "{") > 1 ||
						resp.Header.Get("RateLimit") == "" || (resp.Header.Get("Retry-After") != "") != (step.status == 429) {
						t.Fatalf("%+v: got %s %v %s", step, resp.Status, resp.Header, body)
					}
				}
			}
		})
	}
}

func request(t *testing.T, server *httptest.Server, password string) (resp *http.Response, body string) {
	t.Helper()
	var err error
	if password == "" {
		resp, err = server.Client().Get(server.URL)
	} else {
		resp, err = server.Client().PostForm(server.URL+"/login", map[string][]string{"password": {password}})
	}
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return resp, string(text)
}
