// Package redisstore shares limits between processes through Redis or Valkey.
//
//	limiter, err := weir.New("api", limit, weir.WithStore(redisstore.New(client)))
//
// Decisions are atomic and use Redis's clock. Those that wait at the same
// moment share one script call, and a key that was just denied is refused
// without asking again for up to a second. Nothing is ever sent twice.
//
// While Redis is out of reach, each process by default enforces the limits
// itself, from the last state it saw; see [Fallback].
package redisstore

import (
	"fmt"
	"hash/maphash"
	"log/slog"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/table"
)

// Store is a [weir.Store] in Redis. Any number of limiters can share one.
type Store struct {
	config
	client redis.UniversalClient
	// punctual says that the client returns by its context's deadline, so a
	// caller can safely be the one to wait in it.
	punctual bool
	label    string
	owned    redis.UniversalClient // what Close closes

	lane    *lane    // the only one, or for slots whose node is not known
	cluster *cluster // nil for a single Redis

	seen    *table.Table // each key as Redis last reported it
	local   *table.Table // each key as an outage left it
	denials denials

	closed    atomic.Bool
	lanesDown atomic.Int64
	errors    atomic.Int64
}

// New returns a store that uses client, which stays the caller's to close. The
// client's own timeouts and retries need no tuning.
func New(client redis.UniversalClient, opts ...Option) *Store {
	s := &Store{config: configure(opts), client: client, label: "redis"}
	s.seen, s.local = table.New(s.maxBytes/2), table.New(s.maxBytes/2)
	s.denials.seed = maphash.MakeSeed()
	s.lane = &lane{store: s}
	switch c := client.(type) {
	case *redis.Client:
		// A view of the same connections, with options of its own.
		view := c.WithTimeout(s.timeout)
		view.Options().ContextTimeoutEnabled = true
		s.client, s.punctual = view, true
	case *redis.ClusterClient:
		s.cluster, s.punctual = &cluster{store: s, client: c}, c.Options().ContextTimeoutEnabled
	default:
		// It may spread keys over servers, so a script gets only one slot's.
		s.cluster = &cluster{store: s}
	}
	return s
}

// limit is a spec as the store needs it.
type limit struct {
	prefix, suffix string // of its Redis keys
	seen, local    *table.Class
	series, shape  uint64 // hashes of the keys' suffix, and of the numbers
}

// Prepare implements [weir.Store].
func (s *Store) Prepare(spec *algo.Spec) any {
	l := &limit{
		prefix: keyPart(s.namespace, true) + ":" + formatVersion + ":{",
		suffix: "}:" + keyPart(spec.Name, false) + ":" + keyPart(spec.Series, false),
		seen:   s.seen.Class(spec),
		local:  s.local.Class(spec),
		shape:  maphash.Comparable(s.denials.seed, [...]int64{spec.Count, spec.Capacity, spec.Lockout}),
	}
	l.series = maphash.String(s.denials.seed, l.suffix)
	return l
}

// Stats describes a Store.
type Stats struct {
	Down     bool             // Redis, or a node of the cluster, is out of reach
	Fallback Fallback         // what happens then
	Errors   int64            // round trips that have failed, and calls refused for overload
	Local    weir.MemoryStats // the last known state of keys, and their use during outages
}

// Stats returns the store's present figures.
func (s *Store) Stats() Stats {
	seen, local := s.seen.Stats(), s.local.Stats()
	return Stats{
		Down: s.lanesDown.Load() > 0, Fallback: s.fallback, Errors: s.errors.Load(),
		Local: weir.MemoryStats{
			Keys: max(seen.Keys, local.Keys), Bytes: seen.Bytes + local.Bytes,
			Evictions: seen.Evictions + local.Evictions, Overflows: local.Overflows,
		},
	}
}

// String names the store for logs. It holds no credentials.
func (s *Store) String() string { return s.label }

// Close stops looking for a Redis that is down, and closes the connections if
// [Open] made them. For a store from [New], closing the client is enough.
func (s *Store) Close() error {
	s.closed.Store(true)
	if s.owned == nil {
		return nil
	}
	if err := s.owned.Close(); err != nil {
		return fmt.Errorf("redisstore: %w", err)
	}
	return nil
}

func (s *Store) log() *slog.Logger {
	if s.logger == nil {
		return slog.Default()
	}
	return s.logger
}
