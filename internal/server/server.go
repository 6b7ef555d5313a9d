// Package server runs the listeners of weir serve, and drains them at the end.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// Limits on every HTTP connection.
const (
	headerTimeout  = 10 * time.Second
	bodyTimeout    = time.Minute // between two reads
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// unwindTimeout is how long requests that were cut off get to give back their leases.
const unwindTimeout = 2 * time.Second

// Service answers on a listener. A *grpc.Server is one.
type Service interface {
	Serve(net.Listener) error
	// GracefulStop stops listening, and waits for the requests in flight.
	GracefulStop()
	// Stop cuts off those that remain.
	Stop()
}

// Group is services that run and end together.
type Group struct {
	logger   *slog.Logger
	doors    []running
	admin    running
	draining atomic.Bool
}

type running struct {
	Service
	listener net.Listener
}

// NewGroup returns a group with only its admin listener, where it adds /healthz
// and /readyz to routes.
func NewGroup(admin net.Listener, routes *http.ServeMux, logger *slog.Logger) *Group {
	g := &Group{logger: logger, admin: running{HTTP(routes, logger), admin}}
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if g.draining.Load() {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	return g
}

// Add has the service answer on l once the group runs.
func (g *Group) Add(l net.Listener, s Service) { g.doors = append(g.doors, running{s, l}) }

// Run serves until ctx ends or a listener fails. Requests in flight then have
// until drain to finish, while the admin listener goes on answering.
func (g *Group) Run(ctx context.Context, drain time.Duration) (err error) {
	failed := make(chan error, len(g.doors)+1)
	for _, s := range append([]running{g.admin}, g.doors...) {
		go func() { failed <- s.Serve(s.listener) }()
	}
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	g.draining.Store(true)
	g.logger.Info("draining", "timeout", drain.String())
	if !g.eachDoor(Service.GracefulStop, drain) {
		g.logger.Warn("cutting off the requests that outlasted --drain-timeout")
	}
	g.eachDoor(Service.Stop, unwindTimeout)
	g.admin.Stop()
	return err
}

// eachDoor calls do for all doors at once, and reports whether they returned in time.
func (g *Group) eachDoor(do func(Service), timeout time.Duration) bool {
	done, late := make(chan struct{}, len(g.doors)), time.After(timeout)
	for _, s := range g.doors {
		go func() {
			do(s)
			done <- struct{}{}
		}()
	}
	for range g.doors {
		select {
		case <-done:
		case <-late:
			return false
		}
	}
	return true
}

// HTTP returns the service for a handler.
func HTTP(handler http.Handler, logger *slog.Logger) Service {
	ctx, cancel := context.WithCancel(context.Background())
	s := &httpService{handler: handler, cancel: cancel}
	s.server = http.Server{
		Handler:                      s,
		BaseContext:                  func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout:            headerTimeout,
		IdleTimeout:                  idleTimeout,
		MaxHeaderBytes:               maxHeaderBytes,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     slog.NewLogLogger(logger.Handler(), slog.LevelError),
	}
	return s
}

type httpService struct {
	server  http.Server
	handler http.Handler
	cancel  context.CancelFunc
	// busy is read-locked by each handler. http.Server loses sight of those
	// that take over their connection, and waits for none when closed.
	busy sync.RWMutex
}

func (s *httpService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.busy.RLock()
	defer s.busy.RUnlock()
	if r.ContentLength != 0 {
		r = withBodyTimeout(w, r, bodyTimeout)
	}
	s.handler.ServeHTTP(w, r)
}

func (s *httpService) Serve(l net.Listener) error {
	if err := s.server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *httpService) GracefulStop() { _ = s.server.Shutdown(context.Background()) }

func (s *httpService) Stop() {
	_ = s.server.Close()
	s.cancel()
	s.busy.Lock()
	defer s.busy.Unlock()
}
