package main

import (
	"fmt"
	"net"
	"net/http"

	"github.com/weir/weir/dashboard"
	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/proxy"
	"github.com/weir/weir/internal/server"
)

type listener struct {
	net.Listener
	flag string
	addr *net.TCPAddr // nil if it was not asked for
}

type listeners struct{ main, admin, grpc listener }

func (ls *listeners) all() []*listener { return []*listener{&ls.main, &ls.admin, &ls.grpc} }

func (ls *listeners) resolve(f *serveFlags) (err error) {
	ls.main.flag, ls.admin.flag, ls.grpc.flag = "--listen", "--admin", "--grpc"
	for i, text := range []string{f.listen, f.admin, f.envoy.grpc} {
		l := ls.all()[i]
		if l == &ls.grpc && text == "" {
			continue
		}
		if l.addr, err = server.Resolve(text); err != nil {
			return usagef("%s: %w", l.flag, err)
		}
	}
	return nil
}

func (ls *listeners) open() (err error) {
	for _, l := range ls.all() {
		if l.addr == nil {
			continue
		}
		if l.Listener, err = server.Listen(l.addr); err != nil {
			return fmt.Errorf("%w; choose another with %s", err, l.flag)
		}
	}
	return nil
}

func (ls *listeners) close() {
	for _, l := range ls.all() {
		if l.Listener != nil {
			_ = l.Close() // most are closed by their servers already
		}
	}
}

// checkAccess refuses listeners that would admit nobody they are meant for.
func (s *instance) checkAccess() error {
	main, grpc := s.listeners.main.addr, s.listeners.grpc.addr
	switch {
	case s.target != nil && proxy.Loops(s.target, main):
		return usagef("--upstream is Weir's own address: choose another with --listen")
	case s.token != "" && s.target != nil && grpc == nil:
		s.logger.Warn("--token has no effect: it guards the decision API and gRPC, not the proxy")
	case s.token != "" || len(s.policy.TrustedProxies()) > 0:
	case s.target == nil && !access.Loopback(main):
		return usagef("whoever reaches the decision API can spend anyone's quota, so off loopback it needs --token or --trusted-proxies")
	case grpc != nil && !access.Loopback(grpc) && s.envoy.tls.ClientCAFile == "":
		return usagef("whoever reaches --grpc can spend anyone's quota, so off loopback it needs --token, --trusted-proxies or --grpc-client-ca")
	}
	return nil
}

func (s *instance) guard(l listener) *access.Guard {
	return access.NewGuard(l.Addr(), access.NewToken(s.token), s.policy.Trusts)
}

// route gives each listener its service.
func (s *instance) route() (*server.Group, error) {
	group := server.NewGroup(s.listeners.admin.Listener, s.adminRoutes(), s.logger)
	group.Add(s.listeners.main.Listener, server.HTTP(s.mainHandler(), s.logger))
	if s.rls != nil {
		group.OnDrain(s.rls.Drain)
	}
	if l := s.listeners.grpc; l.addr != nil {
		opts := s.envoy.tls
		// Otherwise the certificate is the credential, or all callers are on this host.
		if s.token != "" || opts.ClientCAFile == "" && !access.Loopback(l.addr) {
			opts.Allow = s.guard(l).Allows
		}
		service, err := s.rls.GRPCServer(opts)
		if err != nil {
			return nil, err
		}
		group.Add(l.Listener, service)
	}
	return group, nil
}

func (s *instance) mainHandler() http.Handler {
	if s.target != nil {
		return s.policy.Middleware(proxy.New(s.target, s.policy.Trusts, s.logger))
	}
	mux, guard := http.NewServeMux(), s.guard(s.listeners.main)
	if !s.envoyOnly() {
		api.Register(mux, s.policy, guard)
	}
	if s.rls != nil {
		mux.Handle("POST /json", guard.Programs(s.rls.ServeJSON))
		mux.HandleFunc("/healthcheck", s.rls.ServeHealth)
	}
	return mux
}

func (s *instance) adminRoutes() *http.ServeMux {
	var sources []dashboard.Source
	if !s.envoyOnly() {
		sources = append(sources, dashboard.Policy(s.policy))
	}
	if s.rls != nil {
		sources = append(sources, s.rls.Rules)
	}
	who := dashboard.Token(s.adminToken)
	if s.adminToken == "" && access.Loopback(s.listeners.admin.addr) {
		who = dashboard.Local()
	}
	return s.monitor.routes(who, s.example(), sources)
}
