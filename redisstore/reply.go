package redisstore

import (
	"errors"
	"math"
	"slices"

	"github.com/weir/weir/internal/algo"
)

const (
	verdictDenied = iota
	verdictAllowed
	verdictApplied
	verdictMisdated
)

// A piece of a reply is known by its first byte.
const (
	shortMark, shortBytes   = 177, 25
	longMark, longBytes     = 178, 105
	digestMark, digestBytes = 179, 33
)

var errReply = errors.New("the script's reply is malformed")

// splitReply gives each part its piece of a script's reply.
func splitReply(calls []*call, reply string, err error) {
	if err == nil && len(reply) < 8 {
		err = errReply
	}
	rest := reply[min(8, len(reply)):]
	for _, c := range calls {
		for i := 0; i < len(c.parts) && err == nil; i++ {
			rest, err = c.parts[i].cut(rest)
		}
		if c.err = err; err == nil {
			c.clock = number(reply)
		}
	}
}

// cut takes the part's verdict and record off the front of a reply.
func (p *part) cut(reply string) (rest string, err error) {
	if p.verdict = verdictApplied; reply != "" && reply[0] < shortMark {
		p.verdict, reply = reply[0], reply[1:]
	}
	n := shortBytes
	if reply != "" && reply[0] == longMark {
		if n = longBytes; len(reply) > n && reply[n] == digestMark {
			n += digestBytes
		}
	}
	if len(reply) < n {
		return "", errReply
	}
	p.reply = reply[:n]
	return reply[n:], nil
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
func (p *part) record(spec *algo.Spec) (r algo.Record) {
	s := p.reply
	r.Spec, r.At, r.Used, r.Part = spec, unsigned(s[1:8])<<8>>8, unsigned(s[8:14]), unsigned(s[14:20])
	if len(s) == shortBytes {
		return r
	}
	field := func(i int) int64 { return number(s[shortBytes+8*i:]) }
	r.Lock = field(0)
	if field(3) > 0 {
		r.Open(algo.Hold{Cost: field(4)})
	}
	if spec.Kind == algo.SlidingLog && r.Used > 0 {
		high, highAt, low, lowAt := r.Used-1, field(1), r.Used-1, field(1)
		if len(s) > longBytes {
			d := s[longBytes+1:]
			high, highAt, low, lowAt = number(d), number(d[8:]), number(d[16:]), number(d[24:])
		}
		r.Log = algo.NewLog(slices.DeleteFunc([]algo.LogEntry{
			{At: highAt, Cost: r.Used - high},
			{At: lowAt, Cost: high - low},
			{At: field(2), Cost: low},
		}, func(e algo.LogEntry) bool { return e.Cost == 0 })...)
	}
	return r
}
