// Frameworks serves the same limited API with chi, Gin or Echo:
//
//	go run . gin
//	curl -i http://127.0.0.1:3000/
//	curl -i -d password=wrong http://127.0.0.1:3000/login
package main

import (
	"errors"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

type middleware = func(http.Handler) http.Handler

// limits are ordinary net/http middleware, whatever the framework.
type limits struct{ everything, login middleware }

var routers = map[string]func(limits) http.Handler{"chi": newChi, "gin": newGin, "echo": newEcho}

func newLimits() (limits, error) {
	perAddress, addressErr := weir.New("per-address", weir.Limit{Count: 10, Per: time.Hour})
	failures, loginErr := weir.New("login", weir.Limit{Algorithm: weir.SlidingLog, Count: 3, Per: 15 * time.Minute})
	if err := errors.Join(addressErr, loginErr); err != nil {
		return limits{}, err
	}
	return limits{
		everything: httplimit.Middleware(perAddress),
		login:      httplimit.Middleware(failures, httplimit.CountStatus(http.StatusUnauthorized)),
	}, nil
}

// signIn stands in for real authentication.
func signIn(r *http.Request) bool { return r.PostFormValue("password") == "right" }

func main() {
	if len(os.Args) != 2 || routers[os.Args[1]] == nil {
		log.Fatal("usage: frameworks chi|gin|echo")
	}
	l, err := newLimits()
	if err != nil {
		log.Fatal(err)
	}
	server := &http.Server{Addr: "127.0.0.1:3000", Handler: routers[os.Args[1]](l), ReadHeaderTimeout: 10 * time.Second}
	log.Print("listening on http://", server.Addr)
	log.Fatal(server.ListenAndServe())
}
