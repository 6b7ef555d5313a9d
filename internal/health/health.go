// Package health sums up the state of stores, for metrics and the dashboard.
package health

import (
	"github.com/weir/weir"
	"github.com/weir/weir/redisstore"
)

// Store is the state of one or more stores. With Redis, the keys are those
// that this process remembers for an outage.
type Store struct {
	Redis     string `json:"redis,omitempty"` // its address; one that is down, if any is
	Down      bool   `json:"down"`
	Fallback  string `json:"fallback,omitempty"`
	Errors    int64  `json:"errors"`
	Keys      int64  `json:"keys"`
	Bytes     int64  `json:"bytes"`
	Evictions int64  `json:"evictions"`
	Overflows int64  `json:"overflows"`
}

// Of sums up distinct stores.
func Of(stores []weir.Store) Store {
	var sum Store
	for _, store := range stores {
		switch store := store.(type) {
		case *weir.MemoryStore:
			sum.add(store.Stats())
		case *redisstore.Store:
			stats := store.Stats()
			sum.add(stats.Local)
			sum.Errors += stats.Errors
			if !sum.Down {
				sum.Redis, sum.Down, sum.Fallback = store.String(), stats.Down, stats.Fallback.String()
			}
		}
	}
	return sum
}

func (s *Store) add(m weir.MemoryStats) {
	s.Keys += m.Keys
	s.Bytes += m.Bytes
	s.Evictions += m.Evictions
	s.Overflows += m.Overflows
}
