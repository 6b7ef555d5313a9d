package sloglimit

import (
	"hash/maphash"
	"maps"
	"sync/atomic"
	"time"

	"github.com/weir/weir"
)

const (
	linesPerRule = 20  // in a minute, of each kind
	linesInAll   = 100 // likewise
	remindAfter  = 10  // minutes; with linesInAll, this bounds the keys remembered
)

// The kinds of line.
const (
	denial = iota
	lockout
	kinds
)

type ruleLog struct {
	name string
	hash uint64
	// spentIn is the minute in which the allowance was last found used up.
	spentIn [kinds]atomic.Int64
}

// subject is what one line is about.
type subject uint64

// streak is a subject that has had its line.
type streak struct {
	began  int64       // the minute
	denied atomic.Bool // in the present minute
}

type allowance struct {
	rule string
	kind int
}

// admit reports whether a denial gets a line.
func (l *Log) admit(r *ruleLog, e *weir.Event) bool {
	kind := denial
	if e.Decision.LockedOut && !e.Shadow {
		kind = lockout
	}
	about := subject(maphash.String(l.seed, e.Key)*31 + r.hash)
	if e.Decision.LockedOut {
		about++
	}
	if s := (*l.known.Load())[about]; s != nil {
		if !s.denied.Load() {
			s.denied.Store(true)
		}
		return false
	}
	if r.spentIn[kind].Load() == l.minute.Load() {
		l.omitted.Add(1)
		return false
	}
	return l.begin(r, kind, about)
}

// begin starts a streak, if the allowance has room for its line.
func (l *Log) begin(r *ruleLog, kind int, about subject) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	known, own := *l.known.Load(), allowance{r.name, kind}
	if known[about] != nil {
		return false
	}
	if l.byRule[own] == linesPerRule || l.byKind[kind] == linesInAll {
		r.spentIn[kind].Store(l.minute.Load())
		l.omitted.Add(1)
		return false
	}
	l.byRule[own]++
	l.byKind[kind]++
	s := &streak{began: l.minute.Load()}
	s.denied.Store(true)
	known = maps.Clone(known)
	known[about] = s
	l.known.Store(&known)
	if !l.running {
		l.running = true
		time.AfterFunc(time.Minute, l.endMinute)
	}
	return true
}

// endMinute renews the allowances. It runs again only while there are streaks.
func (l *Log) endMinute() {
	l.mu.Lock()
	minute, known := l.minute.Add(1), maps.Clone(*l.known.Load())
	maps.DeleteFunc(known, func(_ subject, s *streak) bool {
		return !s.denied.Swap(false) || minute-s.began >= remindAfter
	})
	l.known.Store(&known)
	clear(l.byRule)
	clear(l.byKind[:])
	if l.running = len(known) > 0; l.running {
		time.AfterFunc(time.Minute, l.endMinute)
	}
	l.mu.Unlock()
	if n := l.omitted.Swap(0); n > 0 {
		l.out().Warn("too many keys were denied in the last minute to log them all", "omitted_denials", n)
	}
}
