// Nethttp is an API with a limit for each user, one on an expensive endpoint,
// and one for the whole service. Try it with:
//
//	curl -i -H 'Authorization: Bearer alice-token' http://127.0.0.1:3000/search
package main

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

func main() {
	handler, err := newHandler()
	if err != nil {
		log.Fatal(err)
	}
	server := &http.Server{Addr: "127.0.0.1:3000", Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	log.Print("listening on http://", server.Addr)
	log.Fatal(server.ListenAndServe())
}

// sessions stands in for real authentication.
var sessions = map[string]string{"Bearer alice-token": "alice", "Bearer bob-token": "bob"}

// user is empty for a stranger, who is then limited by address.
func user(r *http.Request) string { return sessions[r.Header.Get("Authorization")] }

// newHandler takes options for all the limiters, such as weir.WithStore.
func newHandler(opts ...weir.Option) (http.Handler, error) {
	perUser, userErr := weir.New("per-user", weir.Limit{Count: 5, Per: time.Minute}, opts...)
	search, searchErr := weir.New("search", weir.Limit{Count: 3, Per: time.Minute}, opts...)
	global, globalErr := weir.New("global", weir.Limit{Count: 12, Per: time.Minute}, opts...)
	if err := errors.Join(userErr, searchErr, globalErr); err != nil {
		return nil, err
	}
	isSearch := func(r *http.Request) bool { return httplimit.Endpoint(r) == "GET /search" }

	// A request passes all its limits or spends from none.
	limit := httplimit.Middleware(perUser, httplimit.KeyBy(user),
		httplimit.And(search, httplimit.KeyByEndpoint(), httplimit.When(isSearch)),
		httplimit.And(global, httplimit.KeyGlobal()),
		httplimit.Skip(func(r *http.Request) bool { return r.URL.EscapedPath() == "/healthz" }),
	)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") })
	mux.HandleFunc("GET /search", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "no results") })
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	return limit(mux), nil
}
