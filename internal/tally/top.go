package tally

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Top counts keys to find the most frequent. When it is full it forgets the
// rarer half, so a count is never too high, and is too low only for a key that
// was once that rare.
type Top struct {
	size   int
	counts map[string]*Count
	pruned bool
}

// Count is how often a key came, and when.
type Count struct {
	Key         string
	N           int64
	First, Last int64
}

// NewTop returns a Top of up to size keys.
func NewTop(size int) *Top { return &Top{size: size, counts: map[string]*Count{}} }

// Add counts key once.
func (t *Top) Add(key string, time int64) {
	c := t.counts[key]
	if c == nil {
		if len(t.counts) >= t.size {
			for _, rare := range t.Most(t.size)[t.size/2:] {
				delete(t.counts, rare.Key)
			}
			t.pruned = true
		}
		c = &Count{Key: strings.Clone(key), First: time}
		t.counts[c.Key] = c
	}
	c.N++
	c.Last = time
}

// Most returns up to n keys, the most frequent first.
func (t *Top) Most(n int) []*Count {
	all := slices.SortedFunc(maps.Values(t.counts), func(a, b *Count) int {
		if a.N != b.N {
			return cmp.Compare(b.N, a.N)
		}
		if a.Last != b.Last {
			return cmp.Compare(b.Last, a.Last) // a newcomer must get its chance
		}
		return strings.Compare(a.Key, b.Key)
	})
	return all[:min(n, len(all))]
}

// Exact reports whether no key was ever forgotten.
func (t *Top) Exact() bool { return !t.pruned }

// Len returns how many keys are held.
func (t *Top) Len() int { return len(t.counts) }

// Of returns how often key came, or 0 if it is not held.
func (t *Top) Of(key string) int64 {
	if c := t.counts[key]; c != nil {
		return c.N
	}
	return 0
}
