package policy_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/weir/weir"
	"github.com/weir/weir/policy"
)

func Example() {
	p, err := policy.Load("testdata/weir.yaml")
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go p.Watch(ctx)
	handler := p.Middleware(http.NotFoundHandler())

	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	fmt.Println(w.Header().Get("RateLimit-Policy"))
	// Output: "per-address";q=600;w=60
}

func ExampleWithValue() {
	signedIn := func(*http.Request) string { return "alice" }
	p, err := policy.Parse([]byte(`rules: [{name: per-user, key: "value:user", limit: 2/hour}]`),
		policy.WithValue("user", signedIn))
	if err != nil {
		log.Fatal(err)
	}
	handler := p.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for range 3 {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Println(w.Code)
	}
	// Output:
	// 200
	// 200
	// 429
}

func ExampleRule_Check() {
	p, err := policy.Parse([]byte(`
rules:
  - name: model-tokens
    api_only: true
    limit: 10k/day
    plans: {limits: {pro: 2M/day}}
`))
	if err != nil {
		log.Fatal(err)
	}
	check := p.Rule("model-tokens").Check("alice", "pro")
	check.Cost = 4000
	d, err := weir.AllowAll(context.Background(), []weir.Check{check})
	fmt.Println(d.Allowed, d.Remaining, err)
	// Output: true 1996000 <nil>
}

func ExampleErrors() {
	_, err := policy.Parse([]byte(`rules:
  - name: login
    match: {path: login}
    limt: 5/15m
`))
	fmt.Println(err)
	// Output:
	// 3:19: a path begins with / and has no wildcard but *: did you mean "/login"?
	// 4:5: unknown field "limt": did you mean "limit"?
}
