// Package server runs the listeners of weir serve, and drains them at the end.
package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"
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
	onDrain  []func()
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

// OnDrain has do called when draining begins, before any listener closes.
func (g *Group) OnDrain(do func()) { g.onDrain = append(g.onDrain, do) }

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
	for _, do := range g.onDrain {
		do()
	}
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
