// Package tally keeps statistics of a log in bounded memory. They are exact
// until a bound is met, and the same on every run. Package sketch, which serves
// live traffic, gives up both to do without a lock.
package tally

import (
	"iter"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"
)

// Sample keeps a value for each key. Past its size it keeps an even share of
// the keys instead, chosen by hash: a half, then a quarter, and so on. A key
// that is kept has been from the start, so its value is whole.
//
// It is an open-addressed table, not a map, since a replay's time goes on cache
// misses and this makes one for each request.
type Sample[V any] struct {
	size, held int
	mask       uint64 // a key is kept if its hash has none of these bits
	scatter    uint64 // odd and random, so that no log can be made to collide
	slots      []slot[V]
	spare      V
}

type slot[V any] struct {
	value V
	hash  uint64 // 0 if the slot is empty
}

// NewSample returns a sample of up to size keys.
func NewSample[V any](size int) *Sample[V] {
	return &Sample[V]{size: size, scatter: rand.Uint64() | 1, slots: make([]slot[V], 16)}
}

// At returns key's value, to be used before the next call. A key that is not
// kept gets a new one every time.
func (s *Sample[V]) At(key string) *V {
	for hash := xxhash.Sum64String(key) | 1<<63; hash&s.mask == 0; {
		switch at := s.find(hash); {
		case at.hash == hash:
			return &at.value
		case s.held == s.size:
			s.mask = s.mask<<1 | 1
			s.rebuild(len(s.slots))
		case s.held >= len(s.slots)*2/3:
			s.rebuild(2 * len(s.slots))
		default:
			at.hash = hash
			s.held++
		}
	}
	s.spare = *new(V)
	return &s.spare
}

// find returns the slot that has hash, or the empty one where it belongs.
func (s *Sample[V]) find(hash uint64) *slot[V] {
	for i := hash * s.scatter >> 32; ; i++ {
		if at := &s.slots[i&uint64(len(s.slots)-1)]; at.hash == hash || at.hash == 0 {
			return at
		}
	}
}

func (s *Sample[V]) rebuild(slots int) {
	old := s.slots
	s.slots, s.held = make([]slot[V], slots), 0
	for _, kept := range old {
		if kept.hash != 0 && kept.hash&s.mask == 0 {
			*s.find(kept.hash) = kept
			s.held++
		}
	}
}

// Weight is how many keys each kept one stands for: 1 while all are kept.
func (s *Sample[V]) Weight() int64 { return int64(s.mask + 1) }

// Keys is the number of different keys, estimated if Weight is over 1.
func (s *Sample[V]) Keys() int64 { return int64(s.held) * s.Weight() }

// Values yields the kept values, in no order.
func (s *Sample[V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, kept := range s.slots {
			if kept.hash != 0 && !yield(kept.value) {
				return
			}
		}
	}
}
