package redisstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/txn"
)

// This file is the Go side of the formats in main.lua and record.lua.

const (
	flagShadow = 1 << iota
	flagIncurred
	flagPatient
	flagInjected
	flagHold
	flagCalendar
)

const (
	verdictDenied = iota
	verdictAllowed
	verdictApplied
	verdictMisdated
)

const (
	shortMark, shortBytes = 177, 25
	longBytes             = 105
	digestBytes           = 32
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
	isLog  bool
	reply  string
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
		p := part{key: l.prefix + keyPart(e.Key, true) + l.suffix, offset: len(c.args) + 4, need: e.Cost, isLog: spec.Kind == algo.SlidingLog}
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
		if p.isLog {
			c.sideKeys = append(c.sideKeys, p.key+logSuffix)
		}
		if e.Hold.ID != 0 || spec.Kind == algo.Concurrency {
			c.sideKeys = append(c.sideKeys, p.key+holdsSuffix)
		}

		withHold := e.Hold.ID != 0 || op == txn.Refund
		flags := flag(e.Shadow, flagShadow) | flag(e.Incurred, flagIncurred) | flag(e.Patient, flagPatient) |
			flag(e.Injected, flagInjected) | flag(withHold, flagHold) | flag(spec.Calendar != algo.NoCalendar, flagCalendar)
		b := append(c.args, byte(op), flag(i < len(entries)-1, 1), byte(spec.Kind), flags, 0, 0) //nolint:gocritic // stored below
		b = binary.LittleEndian.AppendUint16(b, uint16(owner+1))
		b = appendNumbers(b, spec.Count, spec.Capacity, spec.Per, spec.Lockout, e.Cost, p.need)
		if e.Injected {
			b = appendNumbers(b, e.Now)
		}
		if withHold {
			b = appendNumbers(binary.LittleEndian.AppendUint64(b, e.Hold.ID), e.Hold.Cost, e.Hold.At, spec.HoldLife())
		}
		if spec.Calendar != algo.NoCalendar {
			date := storeTime(e, offset)
			if dates != nil {
				date = dates[i]
			}
			bounds := spec.PeriodsAround(date)
			b = appendNumbers(b, bounds[:]...)
		}
		c.args = b
	}
	return nil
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
				args = append(args, p.key)
				n = uint16(len(args) - 3)
				index[p.key] = n
			}
			binary.LittleEndian.PutUint16(packed[start+p.offset:], n)
		}
	}
	binary.LittleEndian.PutUint16(packed, uint16(len(args)-3))
	for _, c := range calls {
		for _, key := range c.sideKeys {
			args = append(args, key)
		}
	}
	args[2] = len(args) - 3
	return append(args, packed)
}

var errReply = errors.New("the script's reply is malformed")

// splitReply gives each part its piece of a script's reply.
func splitReply(calls []*call, reply string, err error) {
	if err == nil && len(reply) < 8 {
		err = errReply
	}
	rest := reply[min(8, len(reply)):]
	for _, c := range calls {
		for i := 0; i < len(c.parts) && err == nil; i++ {
			n := 1 + shortBytes
			if len(rest) > n && rest[1] != shortMark {
				if n = 1 + longBytes; c.parts[i].isLog && unsigned(rest[9:15]) > 0 {
					n += digestBytes
				}
			}
			if len(rest) < n {
				err = errReply
				break
			}
			c.parts[i].reply, rest = rest[:n], rest[n:]
		}
		if c.err = err; err == nil {
			c.clock = number(reply)
		}
	}
}

func unsigned(s string) (n int64) {
	for i := len(s) - 1; i >= 0; i-- {
		n = n<<8 | int64(s[i])
	}
	return n
}

func number(s string) int64 { return int64(math.Float64frombits(uint64(unsigned(s[:8])))) }

// record decodes the part's reply. A log comes as a digest: exact at the
// levels that this call asks about, and on the strict side in between.
func (p *part) record(spec *algo.Spec) (r algo.Record, verdict byte) {
	verdict, s := p.reply[0], p.reply[1:]
	r.Spec, r.At, r.Used, r.Part = spec, unsigned(s[1:8])<<8>>8, unsigned(s[8:14]), unsigned(s[14:20])
	if len(s) == shortBytes {
		return r, verdict
	}
	field := func(i int) int64 { return number(s[shortBytes+8*i:]) }
	r.Lock = field(0)
	if field(3) > 0 {
		r.Open(algo.Hold{Cost: field(4)})
	}
	if len(s) > longBytes {
		high, low := field(10), field(12)
		r.Log = algo.NewLog(slices.DeleteFunc([]algo.LogEntry{
			{At: field(11), Cost: r.Used - high},
			{At: field(13), Cost: high - low},
			{At: field(2), Cost: low},
		}, func(e algo.LogEntry) bool { return e.Cost == 0 })...)
	}
	return r, verdict
}
