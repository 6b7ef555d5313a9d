package httplimit_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

func ExampleMiddleware() {
	limiter, err := weir.New("per-address", weir.Limit{Count: 2, Per: time.Hour})
	if err != nil {
		log.Fatal(err)
	}
	handler := httplimit.Middleware(limiter)(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "hello")
	}))

	for range 3 {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Println(w.Code, w.Header().Get("X-RateLimit-Remaining"))
	}
	// Output:
	// 200 1
	// 200 0
	// 429 0
}

// Each API key has its own limit, and all share another.
func ExampleAnd() {
	perKey, _ := weir.New("per-key", weir.Limit{Count: 1, Per: time.Hour})
	global, _ := weir.New("global", weir.Limit{Count: 2, Per: time.Hour})
	handler := httplimit.Middleware(perKey, httplimit.KeyByHeader("X-API-Key"),
		httplimit.And(global, httplimit.KeyGlobal()),
	)(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))

	for _, key := range []string{"alice", "alice", "bob", "carol"} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header.Set("X-API-Key", key)
		handler.ServeHTTP(w, r)
		fmt.Println(key, w.Code)
	}
	// Output:
	// alice 200
	// alice 429
	// bob 200
	// carol 429
}

// Two wrong passwords shut an address out for an hour.
func ExampleCountStatus() {
	failures, _ := weir.New("login", weir.Limit{Algorithm: weir.SlidingLog, Count: 2, Per: 15 * time.Minute, Lockout: time.Hour})
	handler := httplimit.Middleware(failures, httplimit.CountStatus(http.StatusUnauthorized))(
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "right" {
				w.WriteHeader(http.StatusUnauthorized)
			}
		}))

	for _, password := range []string{"wrong", "right", "right", "wrong", "right"} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/login", nil)
		r.SetBasicAuth("alice", password)
		handler.ServeHTTP(w, r)
		fmt.Println(password, w.Code)
	}
	// Output:
	// wrong 401
	// right 200
	// right 200
	// wrong 401
	// right 429
}

// The signed-in user is the key, and the user's plan sets the limit.
func ExampleLimit() {
	free, pro := weir.Limit{Count: 100, Per: time.Minute}, weir.Limit{Count: 1000, Per: time.Minute}
	signedIn := func(*http.Request) string { return "alice" } // from your session

	perUser, _ := weir.New("per-user", free)
	handler := httplimit.Middleware(perUser, httplimit.KeyBy(signedIn),
		httplimit.Limit(func(r *http.Request) weir.Limit {
			if signedIn(r) == "alice" {
				return pro
			}
			return free
		}),
	)(http.NotFoundHandler())

	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	fmt.Println(w.Header().Get("RateLimit-Policy"))
	// Output: "per-user";q=1000;w=60
}
