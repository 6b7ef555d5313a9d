package algo

import (
	"math"
	"math/bits"
)

// forever is the longest time that a time.Duration can express.
const forever = math.MaxInt64 / 1000

// mulDiv divides a×b + add by d without losing a bit. No operand may be
// negative. A quotient beyond forever comes back as forever.
func mulDiv(a, b, add, d int64) (quotient, remainder int64) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	lo, carry := bits.Add64(lo, uint64(add), 0)
	if hi += carry; hi >= uint64(d) {
		return forever, 0
	}
	q, r := bits.Div64(hi, lo, uint64(d))
	return int64(min(q, forever)), int64(r)
}

// sinceStart is how far t lies into its window, for windows of length per
// that are aligned to the epoch.
func sinceStart(t, per int64) int64 {
	m := t % per
	if m < 0 {
		m += per
	}
	return m
}
