package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/server"
)

// announce says that the server is up, and how to try it.
func (s *instance) announce(out io.Writer, store *store) {
	ls := &s.listeners
	attrs := []any{"version", version(), "listen", ls.main.Addr().String(), "admin", ls.admin.Addr().String(), "store", store.String()}
	if s.target != nil {
		attrs = append(attrs, "upstream", s.target.String())
	}
	if ls.grpc.addr != nil {
		attrs = append(attrs, "grpc", ls.grpc.Addr().String())
	}
	s.logger.Info("serving", attrs...)
	shut := s.adminToken == "" && !access.Loopback(ls.admin.addr)
	if shut {
		s.logger.Warn("the dashboard and key routes are shut: off loopback they need --admin-token")
	}
	if s.log.json() {
		return
	}
	fmt.Fprintf(out, "\nWeir is enforcing %s. Try it:\n\n  %s\n\n", s.summary(), s.example())
	if !shut {
		fmt.Fprintf(out, "Dashboard: %s/\n\n", server.URL(ls.admin))
	}
}

func (s *instance) summary() string {
	var parts []string
	switch rules := s.policy.Rules(); {
	case s.rules.config != "":
		parts = append(parts, countRules(len(rules))+" from "+s.rules.config)
	case s.target != nil:
		parts = append(parts, rules[0].Limit().String()+" for each client address")
	case !s.envoyOnly():
		parts = append(parts, rules[0].Limit().String()+" for each key")
	}
	if s.rls != nil {
		parts = append(parts, countRules(len(s.rls.Rules()))+" from "+s.envoy.config)
	}
	return strings.Join(parts, " and ")
}

func countRules(n int) string {
	if n == 1 {
		return "1 rule"
	}
	return fmt.Sprint(n, " rules")
}

// example returns a command that gets one decision. It holds no secret.
func (s *instance) example() string {
	url, curl := server.URL(s.listeners.main), "curl -i "
	if s.target != nil {
		return curl + url + "/"
	}
	if s.token != "" {
		curl += `-H "Authorization: Bearer $WEIR_TOKEN" `
	}
	rules := s.policy.Rules()
	switch {
	case s.envoyOnly():
		return curl + url + `/json -d '{"domain":"DOMAIN","descriptors":[{"entries":[{"key":"KEY","value":"VALUE"}]}]}'`
	case len(rules) == 0:
		return curl + url + "/v1/auth"
	}
	name, _ := json.Marshal(rules[0].Name()) // a string: cannot fail
	return fmt.Sprintf(`%s%s/v1/check -d '{"rule":%s,"key":"alice"}'`, curl, url, strings.ReplaceAll(string(name), "'", `\u0027`))
}
