// Package sloglimit logs the keys that Weir's limiters deny or lock out, at a
// rate that no flood can raise.
//
//	denials := sloglimit.New(slog.Default())
//	limiter, err := weir.New("api", limit, weir.WithObserver(denials.Observer("api")))
//
// A key gets a line when it starts being denied, and another when it is locked
// out. It gets no more until it has been left alone for a minute or two, or ten
// minutes have passed.
//
// In one minute a rule writes at most 20 lines about denials, and all rules
// together 100. Lockouts have the same allowance again, so that denials cannot
// crowd them out. One line at the end of the minute counts what was left out.
package sloglimit

import (
	"context"
	"hash/maphash"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/weir/weir"
)

// maxKey is the most bytes of a key that a line holds.
const maxKey = 256

// Log writes the lines of any number of rules. It is safe for concurrent use
// and needs no closing.
type Log struct {
	logger *slog.Logger
	seed   maphash.Seed

	// A flood reads these, and takes no lock.
	known   atomic.Pointer[map[subject]*streak] // replaced, never changed
	minute  atomic.Int64                        // counts the minutes that had denials
	omitted atomic.Int64

	mu      sync.Mutex
	running bool // a timer will end the minute
	byRule  map[allowance]int
	byKind  [kinds]int
}

// New returns a log that writes to logger, or to [slog.Default] if that is nil.
// Denials are at level Info and lockouts at Warn.
func New(logger *slog.Logger) *Log {
	l := &Log{logger: logger, seed: maphash.MakeSeed(), byRule: map[allowance]int{}}
	l.known.Store(&map[subject]*streak{})
	l.minute.Store(1)
	return l
}

// Observer returns the function that logs a rule's denials. Give its result to
// [weir.WithObserver], or the method itself to policy.WithObserver.
func (l *Log) Observer(rule string) func(weir.Event) {
	r := &ruleLog{name: rule, hash: maphash.String(l.seed, rule)}
	return func(e weir.Event) {
		if !e.Decision.Allowed && l.admit(r, &e) {
			l.write(rule, &e)
		}
	}
}

func (l *Log) out() *slog.Logger {
	if l.logger == nil {
		return slog.Default()
	}
	return l.logger
}

func (l *Log) write(rule string, e *weir.Event) {
	level, message := slog.LevelInfo, "key denied"
	switch d := e.Decision; {
	case e.Shadow && d.LockedOut:
		message = "key would be locked out"
	case e.Shadow:
		message = "key would be denied"
	case d.LockedOut:
		level, message = slog.LevelWarn, "key locked out"
	}
	key := e.Key
	if len(key) > maxKey {
		key = key[:maxKey] + "…"
	}
	attrs := []slog.Attr{slog.String("rule", rule), slog.String("key", key), slog.Int64("limit", e.Decision.Limit)}
	if e.Decision.Impossible {
		attrs = append(attrs, slog.Int64("cost", e.Cost))
	} else {
		attrs = append(attrs, slog.Float64("retry_after", e.Decision.RetryAfter.Seconds()))
	}
	if e.Decision.Degraded {
		attrs = append(attrs, slog.Bool("degraded", true))
	}
	l.out().LogAttrs(context.Background(), level, message, attrs...)
}
