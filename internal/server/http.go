package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// Limits on every HTTP connection.
const (
	headerTimeout  = 10 * time.Second
	bodyTimeout    = time.Minute // between two reads
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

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
