package dashboard_test

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/dashboard"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/policy"
)

func Example() {
	board := dashboard.New()
	api, err := weir.New("api", weir.Limit{Count: 10, Per: time.Hour}, weir.WithObserver(board.Observer("api")))
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/", httplimit.Middleware(api)(http.NotFoundHandler()))
	mux.Handle("/limits/", board.Handler(dashboard.Token("a long random token"), dashboard.Limiters(api)))

	// A client makes a request, and an operator looks it up.
	mux.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
	peek := httptest.NewRequest(http.MethodPost, "/limits/v1/keys/peek", strings.NewReader(`{"rule":"api","key":"192.0.2.1"}`))
	peek.Header.Set("Authorization", "Bearer a long random token")
	w := httptest.NewRecorder()
	mux.ServeHTTP(w, peek)

	var answer struct{ Limits []struct{ Remaining int } }
	if err := json.NewDecoder(w.Body).Decode(&answer); err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Limits[0].Remaining, "left")
	// Output: 9 left
}

func ExamplePolicy() {
	board := dashboard.New()
	rules, err := policy.Load("weir.yaml", policy.WithObserver(board.Observer))
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("/", rules.Middleware(http.NotFoundHandler()))
	http.Handle("/limits/", board.Handler(dashboard.Token(os.Getenv("ADMIN_TOKEN")), dashboard.Policy(rules)))
}
