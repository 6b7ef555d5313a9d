package redisstore

import (
	"log/slog"
	"time"

	"github.com/weir/weir/internal/table"
)

// Defaults of the options.
const (
	DefaultNamespace = "weir"
	DefaultTimeout   = 250 * time.Millisecond
)

type config struct {
	namespace string
	timeout   time.Duration
	fallback  Fallback
	maxBytes  int64
	password  string
	logger    *slog.Logger
	observe   func(Batch)
}

func configure(opts []Option) (c config) {
	for _, opt := range opts {
		opt(&c)
	}
	if c.namespace == "" {
		c.namespace = DefaultNamespace
	}
	if c.timeout <= 0 {
		c.timeout = DefaultTimeout
	}
	if c.maxBytes <= 0 {
		c.maxBytes = table.DefaultMaxBytes
	}
	return c
}

// Option configures a Store.
type Option func(*config)

// WithNamespace sets what every key begins with. Limiters share state if they
// have the same namespace and name.
func WithNamespace(namespace string) Option { return func(c *config) { c.namespace = namespace } }

// WithTimeout bounds the wait for Redis, which after that counts as down.
func WithTimeout(timeout time.Duration) Option { return func(c *config) { c.timeout = timeout } }

// WithFallback says what happens while Redis is down. The default is Local.
func WithFallback(f Fallback) Option { return func(c *config) { c.fallback = f } }

// WithMaxBytes caps what this process keeps of keys for an outage. The default
// is 256 MiB.
func WithMaxBytes(n int64) Option { return func(c *config) { c.maxBytes = n } }

// WithPassword gives [Open] a password in place of the URL's.
func WithPassword(password string) Option { return func(c *config) { c.password = password } }

// WithLogger receives one line when Redis goes down and one when it is back.
// The default is slog's default logger.
func WithLogger(logger *slog.Logger) Option { return func(c *config) { c.logger = logger } }

// Batch is one round trip to Redis.
type Batch struct {
	Size int // the calls that shared it
	Took time.Duration
	Err  error
}

// WithObserver calls observe after each round trip. It must not block.
func WithObserver(observe func(Batch)) Option { return func(c *config) { c.observe = observe } }
