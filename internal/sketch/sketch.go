// Package sketch finds the most frequent keys of a stream, in fixed memory and
// without a lock.
//
// It is a set-associative table with randomised admission: a key that is not
// held takes the place of its set's lightest with probability 1/(weight+1), and
// inherits that weight. A frequent key soon gets in and then stays, while a
// flood of different keys writes, and allocates, ever more rarely.
package sketch

import (
	"cmp"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
)

const sets, ways = 8, 8

// MaxKey is the most bytes of a key that are kept.
const MaxKey = 512

var seed = maphash.MakeSeed()

// Sketch holds up to 64 keys. The zero value is empty, and it is safe for
// concurrent use.
type Sketch struct {
	slots [sets][ways]atomic.Pointer[entry]
}

type entry struct {
	hash      uint64
	key       string
	cut       bool
	inherited int64
	count     atomic.Int64
	note      atomic.Int64
}

// Add counts key once. The key's latest note is kept with it.
func (s *Sketch) Add(key string, note int64) {
	hash := maphash.String(seed, key)
	for !add(&s.slots[hash%sets], hash, key, note) {
		continue // another key has just taken the place
	}
}

func add(set *[ways]atomic.Pointer[entry], hash uint64, key string, note int64) (done bool) {
	var (
		place    *atomic.Pointer[entry]
		lightest *entry
		least    int64
	)
	for i := range set {
		e := set[i].Load()
		if e == nil { // places fill in order, so the key is not further on
			place, lightest, least = &set[i], nil, 0
			break
		}
		if e.hash == hash {
			e.count.Add(1)
			if e.note.Load() != note {
				e.note.Store(note)
			}
			return true
		}
		if weight := e.inherited + e.count.Load(); place == nil || weight < least {
			place, lightest, least = &set[i], e, weight
		}
	}
	if rand.Int64N(least+1) != 0 {
		return true
	}
	// A copy, since the key may be part of a much larger string.
	e := &entry{hash: hash, key: strings.Clone(key[:min(len(key), MaxKey)]), cut: len(key) > MaxKey, inherited: least}
	e.count.Store(1)
	e.note.Store(note)
	return place.CompareAndSwap(lightest, e)
}

// Item is a key that a sketch holds.
type Item struct {
	Key string
	Cut bool // Key is only the first MaxKey bytes
	// Count is how often the key came since it got its place, so never too
	// high. It is exact until keys have had to compete for places.
	Count int64
	Note  int64
}

// Top returns the n most frequent keys of the sketches together, the most
// frequent first. Sketches are given oldest first, and may be nil.
func Top(n int, sketches ...*Sketch) []Item {
	merged := map[uint64]Item{}
	for _, s := range sketches {
		for i := 0; s != nil && i < sets*ways; i++ {
			if e := s.slots[i/ways][i%ways].Load(); e != nil {
				merged[e.hash] = Item{e.key, e.cut, merged[e.hash].Count + e.count.Load(), e.note.Load()}
			}
		}
	}
	items := make([]Item, 0, len(merged))
	for _, item := range merged {
		items = append(items, item)
	}
	slices.SortFunc(items, func(a, b Item) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Key, b.Key)) })
	return items[:min(n, len(items))]
}
