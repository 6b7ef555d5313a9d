// Package envoy stands in for envoyproxy/ratelimit, "upstream" below. It reads
// upstream's files and answers Envoy's rate limit protocol, over gRPC and JSON,
// from Weir's limiters.
package envoy

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/weir/weir"
	"github.com/weir/weir/dashboard"
	"github.com/weir/weir/internal/watch"
)

// Options configures a Service. The zero value limits in memory.
type Options struct {
	Store  weir.Store
	Clock  func() time.Time
	Logger *slog.Logger
	// Observer is called for each rule at each load, and from requests for the
	// limits that they bring. What it returns sees that rule's decisions.
	Observer func(rule string) func(weir.Event)
	// OnReload hears the outcome of each load but the first.
	OnReload func(error)

	// Shadow answers OK to every request, and still gives each descriptor its
	// true status.
	Shadow bool
	// MergeDomains lets several files add to one domain.
	MergeDomains bool
	// Headers has Envoy add RateLimit-Limit, -Remaining and -Reset to responses.
	Headers bool
	// Metadata hands Envoy the request and its rules' metadata as dynamic metadata.
	Metadata bool
}

// Service is the rate limit service for one file or directory. It is safe for
// concurrent use, and is a Prometheus collector.
type Service struct {
	path      string
	opts      Options
	watcher   *watch.Watcher
	loading   sync.Mutex
	config    atomic.Pointer[config]
	overrides overrides
	metrics   *metrics
	health    *health.Server
	draining  atomic.Bool
}

// Load reads a file, or all files in and below a directory. The error lists
// every fault in them.
func Load(path string, opts Options) (*Service, error) {
	if opts.Store == nil {
		opts.Store = weir.NewMemoryStore(0)
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	s := &Service{path: path, opts: opts, watcher: watch.New(path), metrics: newMetrics(), health: health.NewServer()}
	s.overrides.rules = map[overrideID]*rule{}
	for _, name := range []string{"ratelimit", pb.RateLimitService_ServiceDesc.ServiceName} {
		s.health.SetServingStatus(name, healthpb.HealthCheckResponse_SERVING)
	}
	if err := s.load(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Service) load() error {
	c, err := readConfig(s.path, s.opts.MergeDomains)
	if err != nil {
		return err
	}
	for _, r := range c.rules {
		if err := s.connect(r); err != nil {
			return err
		}
	}
	s.metrics.track(c.rules)
	old := s.config.Swap(c)
	for _, warning := range c.warnings {
		s.opts.Logger.Warn("check the Envoy rules", "warning", warning)
	}
	if old != nil {
		s.opts.Logger.Info("Envoy rules reloaded", "path", s.path, "domains", len(c.domains), "rules", len(c.rules))
		for _, name := range c.startedAfresh(old) {
			s.opts.Logger.Info("rule starts afresh: its algorithm or period changed", "rule", name)
		}
	}
	return nil
}

// Reload reads the files again. Use is kept, and after an error so are the rules.
func (s *Service) Reload() error {
	s.loading.Lock()
	defer s.loading.Unlock()
	err := s.load()
	if err != nil {
		s.opts.Logger.Error("keeping the old Envoy rules", "error", err)
	}
	if s.opts.OnReload != nil {
		s.opts.OnReload(err)
	}
	return err
}

// Watch reloads whenever the files change, until ctx ends.
func (s *Service) Watch(ctx context.Context) {
	s.watcher.Run(ctx, func() { _ = s.Reload() }) // which reports its own error
}

// Rules lists the files' limits in their order, and then those that requests
// have brought. It is a [dashboard.Source].
func (s *Service) Rules() []dashboard.Rule {
	brought := s.overrides.list()
	slices.SortFunc(brought, func(a, b *rule) int { return cmp.Compare(a.name, b.name) })
	var list []dashboard.Rule
	for _, r := range slices.Concat(s.config.Load().rules, brought) {
		list = append(list, dashboard.Rule{
			Name: r.name, Limiter: r.limiter, Shadow: r.shadow || s.opts.Shadow, KeyedBy: r.keyedBy(), Keys: r.keys,
		})
	}
	return list
}

// Warnings returns what the files say to no effect, each with its position.
func (s *Service) Warnings() []string { return s.config.Load().warnings }

// Drain makes the health checks fail, so that Envoy turns to other instances.
// Requests are still answered.
func (s *Service) Drain() {
	s.draining.Store(true)
	s.health.Shutdown()
}

// unknownDomain reports the commonest reason why nothing is limited. The log
// hears of it once a load.
func (s *Service) unknownDomain(domain string) {
	s.metrics.unknown.Inc()
	s.config.Load().toldUnknown.Do(func() {
		s.opts.Logger.Warn("no file has the domain that a request named, so it is not limited",
			"domain", domain[:min(len(domain), 100)], "path", s.path)
	})
}
