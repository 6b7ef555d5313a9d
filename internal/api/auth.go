package api

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/door"
	"github.com/weir/weir/policy"
)

// auth is forward auth for proxies that take the status denied for a denial.
func (a api) auth(denied int) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		original, err := originalRequest(r)
		if err != nil {
			return err
		}
		var (
			fewChecks [4]weir.Check
			fewRules  [4]*policy.Rule
		)
		checks, _, err := a.policy.MatchForwarded(original, fewChecks[:0], fewRules[:0])
		if err != nil {
			return err
		}
		d, err := weir.AllowAll(r.Context(), checks)
		if err != nil {
			return err
		}
		if door.SetHeaders(w.Header(), checks, d); !d.Allowed {
			door.Deny(w, denied, checks, d)
		}
		return nil
	}
}

// originalRequest returns the request that a proxy asks about. Whatever the
// proxy leaves unsaid is taken from its own.
func originalRequest(r *http.Request) (_ *http.Request, err error) {
	var said [3]string
	for i, name := range [...]string{"X-Forwarded-Method", "X-Forwarded-Host", "X-Forwarded-Uri"} {
		if said[i], err = door.Single(name, r.Header[name]); err != nil {
			return nil, err
		}
	}
	original := *r
	original.Method, original.Host = cmp.Or(said[0], r.Method), cmp.Or(said[1], r.Host)
	if uri := said[2]; uri != "" {
		if original.URL, err = url.ParseRequestURI(uri); err != nil {
			return nil, badRequest("X-Forwarded-Uri is not a well-formed path.")
		}
	}
	return &original, nil
}
