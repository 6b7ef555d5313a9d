// Package api is the decision API: the routes through which applications and
// proxies ask about requests that Weir does not see. docs/openapi.yaml describes them.
package api

import (
	"net/http"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/policy"
)

type api struct{ policy *policy.Policy }

// Register adds the routes for p's rules to mux.
func Register(mux *http.ServeMux, p *policy.Policy, guard *access.Guard) {
	a := api{p}
	mux.Handle("POST /v1/check", guard.Programs(answering(a.check)))
	mux.Handle("POST /v1/settle", guard.Programs(answering(a.settle)))
	mux.Handle("POST /v1/renew", guard.Programs(answering(a.renew)))
	mux.Handle("/v1/auth", guard.Proxies(answering(a.auth(http.StatusTooManyRequests))))
	mux.Handle("/v1/auth/nginx", guard.Proxies(answering(a.auth(http.StatusForbidden))))
}
