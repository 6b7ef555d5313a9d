// Package storetest is the conformance suite: what every weir.Store must do,
// checked through the public API on an injected clock.
package storetest

import (
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
)

// rates are the algorithms that limit use over time. A new one is added here,
// and to the model.
var rates = []weir.Algorithm{weir.TokenBucket, weir.SlidingLog, weir.SlidingWindow, weir.FixedWindow}

var all = append(rates[:len(rates):len(rates)], weir.Concurrency)

// Run checks the stores that open returns. They may share their state.
func Run(t *testing.T, open func(t *testing.T) weir.Store) {
	for _, c := range []struct {
		name       string
		algorithms []weir.Algorithm
		run        func(*scene)
	}{
		{"model", rates, agreesWithModel},
		{"smallest limit", all, smallestLimit},
		{"zero denies everything", all, zeroDeniesEverything},
		{"a denial is free", all, denialIsFree},
		{"impossible cost", all, impossibleCost},
		{"equal timestamps", all, equalTimestamps},
		{"parallel callers", all, parallelCallers},
		{"peek and reset", all, peekAndReset},
		{"changed limit", all, changedLimit},
		{"opaque keys", all, opaqueKeys},
		{"all or nothing", all, allOrNothing},
		{"one key twice", all, oneKeyTwice},
		{"shadow", all, shadow},
		{"clock steps back", rates, clockStepsBack},
		{"clock corrected", all, clockCorrected},
		{"largest limit", rates, largestLimit},
		{"retry time", rates, retryTime},
		{"longest wait binds", rates, longestWaitBinds},
		{"incurred", rates, incurred},
		{"refund", rates, refund},
		{"lockout", rates, lockout},
		{"lockout needs settled use", rates, lockoutNeedsSettledUse},
		{"settle", rates, settle},
		{"late refund", rates, lateRefund},
		{"receipt expires", rates, receiptExpires},
		{"receipt as text", all, receiptAsText},
		{"refill", []weir.Algorithm{weir.TokenBucket}, refill},
		{"new rate", []weir.Algorithm{weir.TokenBucket}, newRate},
		{"window edge", []weir.Algorithm{weir.FixedWindow}, windowEdge},
		{"calendar", []weir.Algorithm{weir.FixedWindow}, calendar},
		{"leases", []weir.Algorithm{weir.Concurrency}, leases},
	} {
		for _, a := range c.algorithms {
			t.Run(c.name+"/"+a.String(), func(t *testing.T) {
				c.run(&scene{T: t, store: open(t), algorithm: a})
			})
		}
	}
}

// scene is one case's store and clock.
type scene struct {
	*testing.T
	store     weir.Store
	algorithm weir.Algorithm
	clock     testbed.Clock
}

var names atomic.Int64

func freshName() string { return "limit" + strconv.FormatInt(names.Add(1), 10) }

func (s *scene) limit(count int64, per time.Duration) weir.Limit {
	return weir.Limit{Algorithm: s.algorithm, Count: count, Per: per}
}

func (s *scene) named(name string, limit weir.Limit) *weir.Limiter {
	s.Helper()
	l, err := weir.New(name, limit, weir.WithStore(s.store), weir.WithClock(s.clock.Now))
	s.ok(err)
	return l
}

func (s *scene) limiter(count int64, per time.Duration) *weir.Limiter {
	return s.named(freshName(), s.limit(count, per))
}

func (s *scene) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) decided(d weir.Decision, err error) weir.Decision {
	s.Helper()
	if s.ok(err); d.Degraded {
		s.Fatalf("degraded: %+v", d)
	}
	return d
}

func (s *scene) expect(allowed bool, l *weir.Limiter, cost int64) weir.Decision {
	s.Helper()
	d := s.decided(l.AllowN(s.Context(), "k", cost))
	if d.Allowed != allowed {
		s.Fatalf("cost %d at %s: %+v", cost, s.clock.Now().Sub(testbed.Epoch), d)
	}
	return d
}

func (s *scene) allowed(l *weir.Limiter, cost int64) weir.Decision {
	s.Helper()
	return s.expect(true, l, cost)
}

func (s *scene) denied(l *weir.Limiter, cost int64) weir.Decision {
	s.Helper()
	return s.expect(false, l, cost)
}

// drain counts the calls that pass before one is denied.
func (s *scene) drain(l *weir.Limiter) (n int) {
	s.Helper()
	for n < 10_000 && s.decided(l.Allow(s.Context(), "k")).Allowed {
		n++
	}
	return n
}

func (s *scene) remaining(l *weir.Limiter) int64 {
	s.Helper()
	return s.decided(l.Peek(s.Context(), "k")).Remaining
}

func (s *scene) reserve(l *weir.Limiter, cost int64) weir.Receipt {
	s.Helper()
	d, receipt, err := l.Reserve(s.Context(), "k", cost)
	if !s.decided(d, err).Allowed || receipt.IsZero() {
		s.Fatalf("reserving %d: %+v", cost, d)
	}
	return receipt
}

func (s *scene) settled(r weir.Receipt, actual int64) bool {
	s.Helper()
	applied, err := r.Settle(s.Context(), actual)
	s.ok(err)
	return applied
}

func equal[T comparable](s *scene, what string, got, want T) {
	s.Helper()
	if got != want {
		s.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}
