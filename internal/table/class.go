package table

import (
	"hash/maphash"
	"math/bits"

	"github.com/weir/weir/internal/algo"
)

// Class is one limit within a table.
type Class struct {
	table *Table
	spec  *algo.Spec
	// index is how a slot names the class. It is boxed if the class's records
	// never fit a slot, or the table has run out of numbers.
	index uint16
	seeds [6]uint64 // the same for all classes of one name and series
}

const boxed = 0

type classKey struct {
	name, series    string
	count, capacity int64
}

// Class returns the handle through which spec uses the table.
func (t *Table) Class(spec *algo.Spec) *Class {
	key := classKey{spec.Name, spec.Series, spec.Count, spec.Capacity}
	if spec.Lockout > 0 || spec.Kind == algo.SlidingLog || spec.Kind == algo.Concurrency {
		return t.newClass(spec)
	}
	t.classMu.Lock()
	defer t.classMu.Unlock()
	c := t.classes[key]
	if c != nil {
		return c
	}
	c = t.newClass(spec)
	if list := *t.byIndex.Load(); len(list) < 1<<16 {
		c.index, t.classes[key] = uint16(len(list)), c
		list = append(list, c)
		t.byIndex.Store(&list)
	}
	return c
}

func (t *Table) newClass(spec *algo.Spec) *Class {
	c := &Class{table: t, spec: spec}
	for i := range c.seeds {
		c.seeds[i] = maphash.Comparable(t.seeds[0], struct {
			name, series string
			length, i    int
		}{spec.Name, spec.Series, len(spec.Name), i})
	}
	return c
}

// id stands for a key: 90 bits of a hash whose seeds are the table's secret.
// The shard is chosen by yet other bits.
type id struct{ lo, hi uint64 }

const idHiBits = 26

// Place is where a key's state is, or would be.
type Place struct {
	id    id
	shard *shard
}

// Locate hashes a key. Short ones, as addresses and user IDs are, are mixed
// directly, which costs a third of two calls to maphash.
func (c *Class) Locate(key string) Place {
	var a, b uint64
	n := uint64(len(key))
	switch {
	case n > 16:
		a, b = maphash.String(c.table.seeds[0], key), maphash.String(c.table.seeds[1], key)
	case n >= 8:
		a, b = word32(key)|word32(key[4:])<<32, word32(key[n-8:])|word32(key[n-4:])<<32
	case n >= 4:
		a, b = word32(key), word32(key[n-4:])
	case n > 0:
		a = uint64(key[0]) | uint64(key[n/2])<<8 | uint64(key[n-1])<<16
	}
	lo := mix(a^c.seeds[0], b^c.seeds[1], n^c.seeds[2])
	hi := mix(a^c.seeds[3], b^c.seeds[4], n^c.seeds[5])
	i := hi & uint64(len(c.table.shards)-1)
	s := c.table.shards[i].Load()
	if s == nil {
		s = c.table.makeShard(i)
	}
	return Place{id{lo, hi >> (64 - idHiBits)}, s}
}

// overflowID names the record that a shard's homeless keys of a series share.
func (c *Class) overflowID() id { return id{c.seeds[0], c.seeds[1] >> (64 - idHiBits)} }

func word32(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

func mix(a, b, c uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	hi, lo = bits.Mul64(hi^c, lo^0x9e3779b97f4a7c15)
	return hi ^ lo
}
