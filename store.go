package weir

import (
	"context"

	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/internal/txn"
)

// Errors of a store that could not decide. Test for them with errors.Is.
var (
	// ErrUnavailable means that the store is down and was told not to stand in.
	ErrUnavailable = txn.ErrUnavailable
	// ErrOverloaded means that the store works but has more to do than it can.
	ErrOverloaded = txn.ErrOverloaded
)

// Store keeps the state of limiters. Those with the same name, algorithm and
// period on one store share their keys' use.
//
// There are two: [MemoryStore], and the one in package redisstore. Only
// limiters call the methods, whose types are not public and may change.
type Store interface {
	// Prepare is called once for each limit. Its result comes back in every
	// entry of that limit.
	Prepare(spec *algo.Spec) any
	// Do runs one operation on all entries together, and fills in their results.
	Do(ctx context.Context, op txn.Op, entries []txn.Entry) error
}

// MemoryStore keeps state in this process. It starts no goroutine: idle keys
// are dropped a few at a time during decisions, once they equal new ones.
//
// At its cap the keys nearest to unused are evicted, but never one that is
// spent, in debt, locked out or holds a reservation. If none can go, new keys
// share overflow buckets and their decisions are Degraded.
//
// A limiter that is given no store has its own. Limiters that share one must
// agree on the time.
type MemoryStore struct{ table *table.Table }

// NewMemoryStore returns a store whose keys take at most maxBytes, or 256 MiB
// if that is zero. A key takes about 40 bytes however long it is, and about
// 200 with a sliding log or a lockout.
func NewMemoryStore(maxBytes int64) *MemoryStore {
	if maxBytes <= 0 {
		maxBytes = table.DefaultMaxBytes
	}
	return &MemoryStore{table.New(maxBytes)}
}

// Prepare implements [Store].
func (m *MemoryStore) Prepare(spec *algo.Spec) any { return m.table.Class(spec) }

// Do implements [Store].
func (m *MemoryStore) Do(_ context.Context, op txn.Op, entries []txn.Entry) error {
	return table.Do(op, entries)
}

// MemoryStats describes a MemoryStore.
type MemoryStats struct {
	Keys      int64 // keys held now
	Bytes     int64 // the memory that they take
	Evictions int64 // keys ever dropped with some use, for want of room
	Overflows int64 // decisions ever made on an overflow bucket
}

// Stats returns the store's present figures.
func (m *MemoryStore) Stats() MemoryStats { return MemoryStats(m.table.Stats()) }
