package storetest

import (
	"time"

	"github.com/weir/weir"
)

func (s *scene) allowAll(checks ...weir.Check) (weir.Decision, []weir.Check) {
	s.Helper()
	return s.decided(weir.AllowAll(s.Context(), checks)), checks
}

func allOrNothing(s *scene) {
	for _, otherKey := range []string{"k", "another"} {
		group, route := s.limiter(10, time.Minute), s.limiter(3, time.Minute)
		for i := range int64(6) {
			d, checks := s.allowAll(weir.Check{Limiter: group, Key: "k"}, weir.Check{Limiter: route, Key: otherKey})
			equal(s, "verdict", d.Allowed, i < 3)
			equal(s, "binding decision", d, checks[1].Decision)
			equal(s, "the group's own verdict", checks[0].Decision.Allowed, true)
			equal(s, "the group's remainder", checks[0].Decision.Remaining, max(9-i, 7))
		}
		// Now it is the wider limit that denies.
		s.allowed(group, 7)
		s.ok(route.Reset(s.Context(), otherKey))
		d, checks := s.allowAll(weir.Check{Limiter: group, Key: "k"}, weir.Check{Limiter: route, Key: otherKey})
		equal(s, "verdict", d.Allowed, false)
		equal(s, "the route's decision", checks[1].Decision, weir.Decision{Allowed: true, Limit: 3, Remaining: 3})
		equal(s, "the route's receipt", checks[1].Receipt.IsZero(), true)
		equal(s, "the route's remainder", s.decided(route.Peek(s.Context(), otherKey)).Remaining, 3)
	}
}

func oneKeyTwice(s *scene) {
	l := s.limiter(3, time.Minute)
	for _, want := range []bool{true, false, false} {
		d, _ := s.allowAll(weir.Check{Limiter: l, Key: "k"}, weir.Check{Limiter: l, Key: "k"})
		equal(s, "verdict", d.Allowed, want)
	}
	equal(s, "remaining", s.remaining(l), 1)
}

func shadow(s *scene) {
	enforced, tight, loose := s.limiter(3, time.Minute), s.limiter(1, time.Minute), s.limiter(9, time.Minute)
	for i := range 5 {
		d, checks := s.allowAll(
			weir.Check{Limiter: tight, Key: "t", Shadow: true},
			weir.Check{Limiter: enforced, Key: "e"},
			weir.Check{Limiter: loose, Key: "k", Shadow: true})
		equal(s, "verdict", d.Allowed, i < 3)
		equal(s, "the shadow's verdict", checks[0].Decision.Allowed, i < 1)
	}
	equal(s, "a shadow's remainder", s.remaining(loose), 6)
}

func longestWaitBinds(s *scene) {
	minute, hour := s.limiter(1, time.Minute), s.limiter(1, time.Hour)
	both := func() weir.Decision {
		d, _ := s.allowAll(weir.Check{Limiter: minute, Key: "m"}, weir.Check{Limiter: hour, Key: "h"})
		return d
	}
	both()
	s.clock.Add(both().RetryAfter - time.Microsecond)
	equal(s, "allowed a microsecond early", both().Allowed, false)
	s.clock.Add(time.Microsecond)
	equal(s, "allowed on time", both().Allowed, true)
}

func incurred(s *scene) {
	l := s.limiter(10, time.Minute)
	s.allowed(l, 4)
	d, _ := s.allowAll(weir.Check{Limiter: l, Key: "k", Cost: 9, Incurred: true})
	equal(s, "verdict", d.Allowed, false)
	s.ok(l.SetLimit(s.limit(100, time.Minute)))
	want := int64(90)
	if s.algorithm == weir.FixedWindow {
		want = 87
	}
	equal(s, "remaining", s.remaining(l), want)
}
