// Package table is the memory store: a sharded, size-capped table of records
// that keeps itself clean without a goroutine.
package table

import (
	"hash/maphash"
	"math/bits"
	"sync"
	"sync/atomic"
)

// DefaultMaxBytes is the cap of a table that was given none.
const DefaultMaxBytes = 256 << 20

// Table holds the state of any number of limits.
type Table struct {
	shards []atomic.Pointer[shard] // made on first use; the length is a power of two
	seeds  [2]maphash.Seed
	serial uint64 // orders the locks of different tables
	// New keys are admitted up to softBytes. The rest of maxBytes is kept for
	// the logs and holds of keys that are already in.
	softBytes, maxBytes int64
	lastSweep           atomic.Int64

	classMu sync.Mutex
	classes map[classKey]*Class
	byIndex atomic.Pointer[[]*Class]

	_                    [64]byte // what follows is written often
	sweepHand            atomic.Uint64
	bytes                atomic.Int64
	evictions, overflows atomic.Int64
}

var serials atomic.Uint64

// New returns a table whose keys take at most about maxBytes of heap.
func New(maxBytes int64) *Table {
	// A shard is resized and indexed as a whole, so its size bounds every
	// pause. There are enough that none outgrows a megabyte.
	n := max(min(maxBytes>>14, 256), min(maxBytes>>20, 1<<20), 1)
	t := &Table{
		shards:    make([]atomic.Pointer[shard], 1<<bits.Len64(uint64(n-1))),
		seeds:     [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		serial:    serials.Add(1),
		softBytes: maxBytes - maxBytes/8,
		maxBytes:  maxBytes,
		classes:   map[classKey]*Class{},
	}
	t.byIndex.Store(&[]*Class{boxed: nil})
	return t
}

func (t *Table) makeShard(n uint64) *shard {
	t.shards[n].CompareAndSwap(nil, &shard{table: t, order: t.serial<<20 | n, floor: -1 << 62})
	return t.shards[n].Load()
}

// spare is how many bytes are left below the cap.
func (t *Table) spare() int64 { return t.maxBytes - t.bytes.Load() }

// Stats is weir.MemoryStats, which documents the fields.
type Stats struct {
	Keys      int64
	Bytes     int64
	Evictions int64
	Overflows int64
}

// Stats counts the table's contents.
func (t *Table) Stats() Stats {
	st := Stats{Bytes: t.bytes.Load(), Evictions: t.evictions.Load(), Overflows: t.overflows.Load()}
	for i := range t.shards {
		if s := t.shards[i].Load(); s != nil {
			s.mu.Lock()
			st.Keys += int64(len(s.slots))
			s.mu.Unlock()
		}
	}
	return st
}
