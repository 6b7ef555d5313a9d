package redisstore

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/clock"
	"github.com/weir/weir/internal/txn"
)

// maxReleases bounds the leases that wait for one server. Further ones lapse.
const maxReleases = 10_000

// releases is the leases that Redis granted and that ended while it was down.
// Left to lapse, they would shut a busy key for their whole life: here during
// the outage, and everywhere after it.
type releases struct {
	mu      sync.Mutex
	pending map[algo.Hold]txn.Entry
}

// add frees a lease in this process, once, and keeps it for Redis.
func (r *releases) add(e *txn.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, again := r.pending[e.Hold]; again || len(r.pending) == maxReleases {
		return
	}
	if r.pending == nil {
		r.pending = map[algo.Hold]txn.Entry{}
	}
	r.pending[e.Hold] = *e
	l := e.Prepared.(*limit)
	l.seen.Release(e.Key, e.Hold.Cost)
	l.local.Release(e.Key, e.Hold.Cost)
}

// send settles the leases in Redis. Those that fail come back through add.
func (r *releases) send(s *Store) {
	r.mu.Lock()
	entries := slices.Collect(maps.Values(r.pending))
	r.pending = nil
	r.mu.Unlock()
	for i := range entries {
		if !entries[i].Injected {
			entries[i].Now = clock.Now()
		}
		_ = s.Do(context.Background(), txn.Settle, entries[i:i+1])
	}
}
