package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/weir/weir"
	"github.com/weir/weir/promlimit"
	"github.com/weir/weir/redisstore"
)

type storeFlags struct {
	url, password, onError, namespace, maxMemory string
	timeout                                      time.Duration
}

func (f *storeFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "store", "memory", "memory, or a `URL`: redis://, rediss://, redis+sentinel:// or redis+cluster://")
	flags.StringVar(&f.password, "store-password", "", "`secret` for Redis, in place of one in the URL")
	flags.StringVar(&f.onError, "on-store-error", "local", "`choice` while Redis is down: local (limit in this process), allow or deny")
	flags.DurationVar(&f.timeout, "store-timeout", redisstore.DefaultTimeout, "the longest wait for Redis")
	flags.StringVar(&f.namespace, "namespace", redisstore.DefaultNamespace, "`prefix` of Redis keys; instances that share it share their limits")
	flags.StringVar(&f.maxMemory, "max-memory", "256MiB", "`size` that keys may take in this process")
	completeWith(cmd, "on-store-error", "local", "allow", "deny")
}

// store is where a server keeps its state.
type store struct {
	weir.Store
	redis *redisstore.Store // nil for memory
}

func (f *storeFlags) open(logger *slog.Logger, metrics *promlimit.Metrics) (*store, error) {
	maxBytes, err := humanize.ParseBytes(f.maxMemory)
	if err != nil || maxBytes < humanize.MByte || maxBytes > math.MaxInt64 {
		return nil, usagef("--max-memory: write a size of 1MB or more, such as 256MiB or 2GB")
	}
	fallback, err := redisstore.ParseFallback(f.onError)
	s := &store{}
	switch {
	case err != nil:
		return nil, usagef("--on-store-error: %w", err)
	case f.timeout <= 0:
		return nil, usagef("--store-timeout must be longer than zero")
	case f.namespace == "":
		return nil, usagef("--namespace is empty")
	case strings.EqualFold(f.url, "memory"):
		s.Store = weir.NewMemoryStore(int64(maxBytes))
	default:
		redis.SetLogger(redisLog{logger})
		s.redis, err = redisstore.Open(f.url,
			redisstore.WithPassword(f.password), redisstore.WithNamespace(f.namespace),
			redisstore.WithFallback(fallback), redisstore.WithTimeout(f.timeout), redisstore.WithMaxBytes(int64(maxBytes)),
			redisstore.WithLogger(logger), redisstore.WithObserver(metrics.ObserveBatch))
		if err != nil {
			return nil, usagef("--store: %w", err)
		}
		s.Store = s.redis
	}
	metrics.WatchStore(s.Store)
	return s, nil
}

// check fails only for a fault that waiting will not mend.
func (s *store) check(ctx context.Context) error {
	if s.redis != nil {
		if err := s.redis.Check(ctx); errors.Is(err, redisstore.ErrRejected) {
			return err
		}
	}
	return nil
}

func (s *store) close() {
	if s.redis != nil {
		_ = s.redis.Close()
	}
}

func (s *store) String() string {
	if s.redis != nil {
		return s.redis.String()
	}
	return "memory"
}

// redisLog takes go-redis's line about each failed dial out of the usual log.
// The store itself says once that Redis is down.
type redisLog struct{ logger *slog.Logger }

func (l redisLog) Printf(ctx context.Context, format string, args ...any) {
	l.logger.DebugContext(ctx, "redis client", "said", fmt.Sprintf(format, args...))
}
