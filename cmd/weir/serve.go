package main

import (
	"context"
	"log/slog"
	"net/url"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/envoy"
	"github.com/weir/weir/internal/proxy"
	"github.com/weir/weir/policy"
)

const (
	defaultListen = "127.0.0.1:8080"
	defaultAdmin  = "127.0.0.1:8090"
)

type serveFlags struct {
	rules ruleFlags
	store storeFlags
	envoy envoyFlags
	log   logFlags

	listen, admin, upstream string
	token, adminToken       string
	drain                   time.Duration
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Enforce limits, as a reverse proxy or a decision API",
		Long: `With --upstream, serve is a reverse proxy in front of that server. Without, it
is the decision API that applications and other proxies ask.

Every flag has a variable: --on-store-error is WEIR_ON_STORE_ERROR. Give secrets
that way. SIGHUP reloads the rules; SIGTERM lets requests finish, then exits.`,
		Example: `  weir serve --limit 100/min --upstream http://127.0.0.1:3000
  weir serve --config weir.yaml --store redis://127.0.0.1:6379`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.rules.add(cmd)
	flags.StringVar(&f.upstream, "upstream", "", "`URL` of the server to protect")
	flags.StringVar(&f.listen, "listen", defaultListen, "`address` of the proxy or the decision API")
	flags.StringVar(&f.token, "token", "", "`secret` that callers of the decision API and gRPC must send")
	flags.StringVar(&f.admin, "admin", defaultAdmin, "`address` of the dashboard, metrics and health checks")
	flags.StringVar(&f.adminToken, "admin-token", "", "`secret` for the dashboard and key routes, which need one off loopback")
	flags.DurationVar(&f.drain, "drain-timeout", 25*time.Second, "how long requests get to finish after SIGTERM")
	f.store.add(cmd)
	f.log.add(cmd)
	f.envoy.add(cmd)
	return cmd
}

// instance is the parts of a running server.
type instance struct {
	*serveFlags
	logger    *slog.Logger
	target    *url.URL // nil for the decision API
	monitor   *monitor
	policy    *policy.Policy
	rls       *envoy.Service // nil without --envoy-config
	listeners listeners
}

func (f *serveFlags) run(cmd *cobra.Command) (err error) {
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	defer runtime.KeepAlive(ballast())

	s := &instance{serveFlags: f}
	if err := s.readFlags(cmd); err != nil {
		return err
	}
	defer s.listeners.close()
	if err := s.listeners.resolve(f); err != nil {
		return err
	}
	s.monitor = newMonitor(s.logger)
	store, err := f.store.open(s.logger, s.monitor.metrics)
	if err != nil {
		return err
	}
	defer store.close()
	if err := s.loadRules(cmd, store); err != nil {
		return err
	}
	if err := s.checkAccess(); err != nil {
		return err
	}
	if err := s.listeners.open(); err != nil {
		return err
	}
	group, err := s.route()
	if err != nil {
		return err
	}
	if err := store.check(ctx); err != nil {
		return err
	}
	go s.reload(ctx, hangups)
	s.announce(cmd.OutOrStdout(), store)
	return group.Run(ctx, f.drain)
}

func (s *instance) readFlags(cmd *cobra.Command) (err error) {
	if s.logger, err = s.log.logger(cmd.ErrOrStderr()); err != nil {
		return err
	}
	if s.drain < 0 {
		return usagef("--drain-timeout is negative")
	}
	// An empty value is a shell variable that was not set, and would quietly
	// mean no protection, or other rules.
	for _, name := range []string{"token", "admin-token", "upstream", "config", "limit", "envoy-config"} {
		if flag := cmd.Flag(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return usagef("--%s is empty", name)
		}
	}
	if s.upstream != "" {
		if s.target, err = proxy.ParseUpstream(s.upstream); err != nil {
			return usagef("--upstream: %w", err)
		}
	}
	return s.envoy.check(cmd, s.target != nil)
}

// envoyOnly reports whether there are no rules but Envoy's. The policy then
// serves only to say which peers are trusted.
func (s *instance) envoyOnly() bool {
	return s.envoy.config != "" && s.target == nil && !s.rules.given()
}

func (s *instance) loadRules(cmd *cobra.Command, store *store) (err error) {
	opts := []policy.Option{policy.WithStore(store.Store), policy.WithLogger(s.logger)}
	if !s.envoyOnly() {
		opts = append(opts, policy.WithObserver(s.monitor.observer), policy.OnReload(s.monitor.metrics.ReloadObserver("policy")))
	}
	if s.target == nil {
		opts = append(opts, policy.DecisionsOnly())
	}
	if s.policy, err = s.rules.load(cmd, opts...); err != nil {
		return err
	}
	s.rls, err = s.envoy.load(store.Store, s.logger, s.monitor)
	return err
}

// reload keeps the rules in step with their files until ctx ends.
func (s *instance) reload(ctx context.Context, hangups <-chan os.Signal) {
	type source interface {
		Watch(context.Context)
		Reload() error
	}
	var sources []source
	if s.rules.config != "" {
		sources = append(sources, s.policy)
	}
	if s.rls != nil {
		sources = append(sources, s.rls)
	}
	for _, source := range sources {
		go source.Watch(ctx)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		if sources == nil {
			s.logger.Info("SIGHUP ignored: there is no file to reload")
		}
		for _, source := range sources {
			_ = source.Reload() // it logs its outcome
		}
	}
}

// ballast makes a small heap be collected less often. Its pages are never
// touched, and unlike a higher GOGC it does not multiply a large heap.
func ballast() []byte {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, 24<<20)
}
