package redisstore

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/txn"
)

// This file is the Go side of the formats in the Lua files.

// An entry's first byte is its algorithm and these.
const (
	headMore  = 8 // another entry of the call follows
	headPlain = 16
)

const (
	flagShadow = 1 << iota
	flagIncurred
	flagPatient
	flagInjected
	flagHold
	flagCalendar
)

// call is one operation on its way to Redis and back.
type call struct {
	parts    []part
	sideKeys []string
	args     []byte
	kinds    kinds
	slot     int

	claimed atomic.Bool // by the sender, or by a caller who gives up first
	clock   int64       // Redis's, when the script ran
	err     error
}

// part is one entry of a call.
type part struct {
	key    string
	offset int // of its record's index in args
	need   int64

	verdict byte
	reply   string
}

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(float64(n)))
	}
	return b
}

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

// pack makes c a call of op. Calendar periods are those around dates[i], or
// else around the entry's time on Redis's clock, which is ahead by offset.
func (c *call) pack(op txn.Op, entries []txn.Entry, offset int64, dates []int64) error {
	c.parts, c.sideKeys, c.args, c.kinds, c.err = c.parts[:0], c.sideKeys[:0], c.args[:0], 0, nil
	c.claimed.Store(false)
	for i := range entries {
		e := &entries[i]
		l, spec := e.Prepared.(*limit), e.Spec
		if e.Injected && (e.Now > 1<<53-1 || e.Now < -(1<<53-1)) {
			return fmt.Errorf("redisstore: limiter %q: its clock is outside the years 1685 to 2254", spec.Name)
		}
		p := part{key: l.prefix + keyPart(e.Key, true) + l.suffix, offset: len(c.args) + 1, need: e.Cost}
		owner := slices.IndexFunc(c.parts, func(o part) bool { return o.key == p.key })
		if owner < 0 {
			owner = i
		}
		for j := owner; j < i; j++ {
			if c.parts[j].key == p.key {
				p.need = min(c.parts[j].need+e.Cost, algo.MaxUse)
			}
		}
		c.parts, c.kinds = append(c.parts, p), c.kinds|1<<spec.Kind
		if spec.Kind == algo.SlidingLog {
			c.sideKeys = append(c.sideKeys, p.key+logSuffix)
		}
		if e.Hold.ID != 0 || spec.Kind == algo.Concurrency {
			c.sideKeys = append(c.sideKeys, p.key+holdsSuffix)
		}

		last := i == len(entries)-1
		head := byte(spec.Kind) | flag(!last, headMore) | flag(plain(op, e, last), headPlain)
		c.args = appendEntry(append(c.args, head, 0, 0), op, e, owner, p.need)
		if spec.Calendar != algo.NoCalendar {
			date := storeTime(e, offset)
			if dates != nil {
				date = dates[i]
			}
			c.args = appendNumbers(c.args, spec.PeriodsAround(date)[:]...)
		}
	}
	return nil
}

// expiryStep is what the times at which keys expire are rounded up to: about a
// 32nd of the period, in whole milliseconds. It is part of the stored format.
func expiryStep(spec *algo.Spec) int64 { return max(spec.Per/32/1000, 128) * 1000 }

// plain reports whether main.lua can admit e by itself. It takes a time of
// zero for Redis's own, and cannot undo a log's entry for a later denial.
func plain(op txn.Op, e *txn.Entry, last bool) bool {
	spec := e.Spec
	return op == txn.Take && e.Hold.ID == 0 && e.Cost > 0 && e.Now != 0 &&
		(spec.Kind != algo.SlidingLog || last) && spec.Calendar == algo.NoCalendar
}

func appendEntry(b []byte, op txn.Op, e *txn.Entry, owner int, need int64) []byte {
	spec, withHold := e.Spec, e.Hold.ID != 0 || op == txn.Refund
	var now int64
	if e.Injected {
		now = e.Now
	}
	b = appendNumbers(b, spec.Count, spec.Capacity, spec.Per, expiryStep(spec), e.Cost, now)
	b = append(b, byte(op), flag(e.Shadow, flagShadow)|flag(e.Incurred, flagIncurred)|flag(e.Patient, flagPatient)|
		flag(e.Injected, flagInjected)|flag(withHold, flagHold)|flag(spec.Calendar != algo.NoCalendar, flagCalendar))
	b = appendNumbers(binary.LittleEndian.AppendUint16(b, uint16(owner+1)), spec.Lockout, need)
	if withHold {
		b = appendNumbers(binary.LittleEndian.AppendUint64(b, e.Hold.ID), e.Hold.Cost, e.Hold.At, spec.HoldLife())
	}
	return b
}

// storeTime estimates the time that Redis would judge e at.
func storeTime(e *txn.Entry, offset int64) int64 {
	if e.Injected {
		return e.Now
	}
	return e.Now + offset
}

// packScript returns the arguments of EVAL for calls, but for the first two.
func packScript(calls []*call) []any {
	var keys, size int
	for _, c := range calls {
		keys, size = keys+len(c.parts)+len(c.sideKeys), size+len(c.args)
	}
	args, packed := make([]any, 3, keys+4), make([]byte, 2, size+2)
	index := make(map[string]uint16, keys)
	for _, c := range calls {
		start := len(packed)
		packed = append(packed, c.args...)
		for i := range c.parts {
			p := &c.parts[i]
			n := index[p.key]
			if n == 0 {
				args = append(args, &p.key) // a string would be copied to the heap
				n = uint16(len(args) - 3)
				index[p.key] = n
			}
			binary.LittleEndian.PutUint16(packed[start+p.offset:], n)
		}
	}
	args[3] = calls[0].parts[0].key // go-redis routes by it, if it is a string
	binary.LittleEndian.PutUint16(packed, uint16(len(args)-3))
	for _, c := range calls {
		for _, key := range c.sideKeys {
			args = append(args, key)
		}
	}
	args[2] = len(args) - 3
	return append(args, packed)
}
