package main

import (
	"fmt"
	"net/http"

	"github.com/go-chi/chi/v5"
)

func newChi(l limits) http.Handler {
	router := chi.NewRouter()
	router.Use(l.everything)
	router.Get("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })
	router.With(l.login).Post("/login", func(w http.ResponseWriter, r *http.Request) {
		if !signIn(r) {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	return router
}
