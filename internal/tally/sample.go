// Package tally keeps statistics of a log in bounded memory. They are exact
// until a bound is met, and the same on every run. Package sketch, which serves
// live traffic, gives up both to do without a lock.
package tally

import (
	"maps"

	"github.com/cespare/xxhash/v2"
)

// Sample keeps a value for each key. Past its size it keeps an even share of
// the keys instead, chosen by hash: a half, then a quarter, and so on. A key
// that is kept has been from the start, so its value is whole.
type Sample[V any] struct {
	size   int
	mask   uint64 // a key is kept if its hash has none of these bits
	index  map[uint64]int32
	values []V
	spare  V
}

// NewSample returns a sample of up to size keys.
func NewSample[V any](size int) *Sample[V] {
	return &Sample[V]{size: size, index: map[uint64]int32{}}
}

// At returns key's value, to be used before the next call. A key that is not
// kept gets a new one every time.
func (s *Sample[V]) At(key string) *V {
	for hash := xxhash.Sum64String(key); hash&s.mask == 0; s.halve() {
		if i, ok := s.index[hash]; ok {
			return &s.values[i]
		}
		if n := len(s.values); n < s.size {
			s.index[hash], s.values = int32(n), append(s.values, *new(V))
			return &s.values[n]
		}
	}
	s.spare = *new(V)
	return &s.spare
}

func (s *Sample[V]) halve() {
	s.mask = s.mask<<1 | 1
	maps.DeleteFunc(s.index, func(hash uint64, _ int32) bool { return hash&s.mask != 0 })
	kept := make([]V, 0, s.size)
	for hash, i := range s.index {
		s.index[hash], kept = int32(len(kept)), append(kept, s.values[i])
	}
	s.values = kept
}

// Weight is how many keys each kept one stands for: 1 while all are kept.
func (s *Sample[V]) Weight() int64 { return int64(s.mask + 1) }

// Keys is the number of different keys, estimated if Weight is over 1.
func (s *Sample[V]) Keys() int64 { return int64(len(s.values)) * s.Weight() }

// Values returns the kept values, in no order.
func (s *Sample[V]) Values() []V { return s.values }
