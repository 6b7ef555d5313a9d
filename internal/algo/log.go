package algo

import (
	"slices"
	"sort"
)

// Log is the sliding log: the admissions of the last Per, oldest first. Used
// is the sum of their costs.
type Log struct {
	entries []LogEntry
	first   int // entries before it have expired
	inline  [2]LogEntry
}

// LogEntry is the cost admitted at one instant.
type LogEntry struct{ At, Cost int64 }

// NewLog returns a log of the given entries, which must be in time order.
func NewLog(entries ...LogEntry) *Log {
	l := &Log{}
	l.entries = append(l.inline[:0], entries...)
	return l
}

func (l *Log) live() []LogEntry { return l.entries[l.first:] }

// expire drops the entries made at or before cutoff and returns their cost.
func (l *Log) expire(cutoff int64) (cost int64) {
	for l.first < len(l.entries) && l.entries[l.first].At <= cutoff {
		cost += l.entries[l.first].Cost
		l.first++
	}
	if n := len(l.live()); cap(l.entries) > 64 && n < cap(l.entries)/8 {
		l.entries, l.first = append(make([]LogEntry, 0, 2*n+2), l.live()...), 0
	}
	return cost
}

const logEntryBytes = 16

// add records an admission. If growing might take more than spare bytes, it
// moves the newest entry up to this one instead, which errs on the strict side.
func (l *Log) add(at, cost, spare int64) (merged bool) {
	n := len(l.entries)
	if n == cap(l.entries) && l.first >= (n+1)/2 {
		n = copy(l.entries, l.live())
		l.entries, l.first = l.entries[:n], 0
	}
	if n > l.first {
		newest := &l.entries[n-1]
		merged = n == cap(l.entries) && int64(n)*logEntryBytes > spare && newest.At != at
		if merged || newest.At == at {
			*newest = LogEntry{at, newest.Cost + cost}
			return merged
		}
	}
	l.entries = append(l.entries, LogEntry{at, cost})
	return false
}

// refund takes up to n off the entries made at or before chargedAt, newest
// first, and returns how much it found.
func (l *Log) refund(n, chargedAt int64) (found int64) {
	end := l.first + sort.Search(len(l.live()), func(i int) bool { return l.live()[i].At > chargedAt })
	keep := end
	for keep > l.first && found < n {
		e := &l.entries[keep-1]
		take := min(e.Cost, n-found)
		found += take
		if e.Cost -= take; e.Cost == 0 {
			keep--
		}
	}
	l.entries = slices.Delete(l.entries, keep, end)
	return found
}

func (s *Spec) logUntil(st State, l *Log, level int64) int64 {
	live := l.live()
	i := len(live) - 1
	// Count from whichever end is nearer: a reset time is one step, and so
	// is the retry time of a single request.
	if excess := st.Used - level; excess <= level {
		for i = 0; excess > live[i].Cost; i++ {
			excess -= live[i].Cost
		}
	} else {
		for ; level >= live[i].Cost; i-- {
			level -= live[i].Cost
		}
	}
	return live[i].At + s.Per - st.At
}
