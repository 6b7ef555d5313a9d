package storetest

import (
	"errors"
	"time"

	"github.com/weir/weir"
)

func (s *scene) locking(count int64) *weir.Limiter {
	limit := s.limit(count, time.Minute)
	limit.Lockout = time.Hour
	return s.named(freshName(), limit)
}

func lockout(s *scene) {
	l := s.locking(2)
	s.allowed(l, 2)
	equal(s, "locked out by a peek", s.decided(l.Peek(s.Context(), "k")).LockedOut, false)
	equal(s, "locked out by an impossible cost", s.denied(l, 3).LockedOut, false)
	for left := time.Hour; left > 0; left -= 10 * time.Minute {
		d := s.denied(l, 1)
		equal(s, "locked out", d.LockedOut, true)
		equal(s, "retry time", d.RetryAfter, left)
		equal(s, "remaining", d.Remaining, 0)
		s.clock.Add(10 * time.Minute)
	}
	equal(s, "admitted afterwards", s.drain(l), 2)
	s.ok(l.Reset(s.Context(), "k"))
	s.allowed(l, 2)
}

func lockoutNeedsSettledUse(s *scene) {
	l := s.locking(2)
	right, wrong := s.reserve(l, 1), s.reserve(l, 1)
	equal(s, "locked out", s.denied(l, 1).LockedOut, false)
	s.settled(wrong, 1)
	equal(s, "locked out", s.denied(l, 1).LockedOut, false)
	s.settled(right, 0)
	s.settled(s.reserve(l, 1), 1)
	equal(s, "locked out", s.denied(l, 1).LockedOut, true)
}

func settle(s *scene) {
	for _, actual := range []int64{0, 200, 1000, 4000} {
		l := s.limiter(10_000, time.Hour)
		receipt := s.reserve(l, 1000)
		equal(s, "remaining while open", s.remaining(l), 9000)
		equal(s, "settled", s.settled(receipt, actual), true)
		equal(s, "settled again", s.settled(receipt, actual), false)
		equal(s, "remaining", s.remaining(l), 10_000-actual)
	}
	l := s.limiter(10, time.Minute)
	s.settled(s.reserve(l, 1), 30)
	s.denied(l, 0)
	s.ok(l.SetLimit(s.limit(100, time.Minute)))
	equal(s, "remaining after debt", s.remaining(l), 70)
}

func refund(s *scene) {
	l := s.limiter(10, time.Minute)
	equal(s, "admitted", s.drain(l), 10)
	equal(s, "remaining", s.decided(l.Refund(s.Context(), "k", 3)).Remaining, 3)
	s.allowed(l, 1)
	equal(s, "remaining", s.decided(l.Refund(s.Context(), "k", 99)).Remaining, 10)
	equal(s, "admitted", s.drain(l), 10)
}

func lateRefund(s *scene) {
	l := s.limiter(10, time.Minute)
	receipt := s.reserve(l, 10)
	s.clock.Add(2 * time.Minute)
	s.allowed(l, 10)
	equal(s, "settled", s.settled(receipt, 0), true)
	s.denied(l, 1)
}

func receiptExpires(s *scene) {
	l := s.limiter(10, weir.MaxPeriod)
	renewed, left := s.reserve(l, 3), s.reserve(l, 4)
	s.clock.Add(15*time.Minute - time.Microsecond)
	open, err := renewed.Renew(s.Context())
	s.ok(err)
	equal(s, "renewed", open, true)
	s.clock.Add(time.Microsecond)
	equal(s, "settled after expiry", s.settled(left, 0), false)
	equal(s, "settled after renewal", s.settled(renewed, 0), true)
	equal(s, "remaining", s.remaining(l), 6)
}

func receiptAsText(s *scene) {
	l := s.limiter(10, time.Minute)
	text := s.reserve(l, 5).String()
	if _, err := s.limiter(10, time.Minute).ParseReceipt(text); !errors.Is(err, weir.ErrForeignReceipt) {
		s.Fatalf("another limiter's receipt: %v", err)
	}
	for i := range text {
		if forged, err := l.ParseReceipt(text[:i] + string(text[i]^3) + text[i+1:]); err == nil && forged.String() != text {
			equal(s, "settled though altered", s.settled(forged, 0), false)
		}
	}
	receipt, err := s.named(l.Name(), l.Limit()).ParseReceipt(text)
	s.ok(err)
	equal(s, "settled elsewhere", s.settled(receipt, 0), true)
	equal(s, "remaining", s.remaining(l), 10)
}

func leases(s *scene) {
	l := s.limiter(3, 0)
	live, dead, done := s.reserve(l, 1), s.reserve(l, 1), s.reserve(l, 1)
	s.denied(l, 1)
	equal(s, "released", s.settled(done, 1), true)
	equal(s, "released again", s.settled(done, 1), false)
	equal(s, "remaining", s.remaining(l), 1)
	for range 4 {
		s.clock.Add(20 * time.Second)
		open, err := live.Renew(s.Context())
		s.ok(err)
		equal(s, "renewed", open, true)
	}
	equal(s, "released after lapsing", s.settled(dead, 0), false)
	equal(s, "remaining", s.remaining(l), 2)
	s.clock.Add(30 * time.Second)
	equal(s, "remaining", s.remaining(l), 3)
}
