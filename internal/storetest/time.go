package storetest

import (
	"time"
	_ "time/tzdata" // the cases name zones

	"github.com/weir/weir"
)

const year = 365 * 24 * time.Hour

func clockStepsBack(s *scene) {
	l := s.limiter(5, time.Second)
	equal(s, "admitted", s.drain(l), 5)
	wait := s.denied(l, 1).RetryAfter
	for range 3 {
		s.clock.Add(-30 * time.Second)
		equal(s, "retry time", s.denied(l, 1).RetryAfter, wait+30*time.Second)
		s.clock.Add(30 * time.Second)
		s.denied(l, 1)
	}
}

func clockCorrected(s *scene) {
	l := s.limiter(5, time.Minute)
	s.clock.Add(10 * year)
	s.allowed(l, 5)
	s.clock.Add(-10 * year)
	s.denied(l, 1)
	s.clock.Add(2 * time.Minute)
	equal(s, "admitted", s.drain(l), 5)
}

func largestLimit(s *scene) {
	l := s.limiter(weir.MaxCount, weir.MaxPeriod)
	s.allowed(l, weir.MaxCount-1)
	equal(s, "admitted", s.drain(l), 1)
	busy := s.limiter(1_000_000, time.Second)
	for _, idle := range []time.Duration{0, 12 * time.Hour, 10 * year} {
		s.clock.Add(idle)
		equal(s, "remaining", s.allowed(busy, 1).Remaining, 999_999)
	}
}

func retryTime(s *scene) {
	l := s.limiter(10, time.Minute)
	for range 10 {
		s.allowed(l, 1)
		s.clock.Add(2 * time.Second)
	}
	if s.algorithm == weir.TokenBucket {
		s.allowed(l, 3)
	}
	equal(s, "retry time", s.denied(l, 1).RetryAfter, map[weir.Algorithm]time.Duration{
		weir.TokenBucket: 4, weir.SlidingLog: 40, weir.FixedWindow: 40, weir.SlidingWindow: 46,
	}[s.algorithm]*time.Second)
}

func refill(s *scene) {
	for _, c := range []struct {
		count int
		rest  time.Duration
	}{{30, time.Second}, {5, 2 * time.Second}, {3, time.Second}} {
		l := s.limiter(int64(c.count), time.Second)
		for range 5 {
			equal(s, "admitted", s.drain(l), c.count)
			s.clock.Add(c.rest)
		}
	}
	l, admitted := s.limiter(10, 30*time.Second), 0
	for range 30 {
		if s.decided(l.Allow(s.Context(), "k")).Allowed {
			admitted++
		}
		s.clock.Add(time.Second)
	}
	equal(s, "admitted at one call a second", admitted, 19)
}

func newRate(s *scene) {
	l := s.limiter(10, 10*time.Second)
	s.allowed(l, 10)
	s.clock.Add(3 * time.Second)
	s.ok(l.SetLimit(s.limit(100, 10*time.Second)))
	equal(s, "remaining after 3 s at the old rate", s.allowed(l, 1).Remaining, 92)
	s.clock.Add(500 * time.Millisecond)
	equal(s, "remaining after 0.5 s at the new", s.remaining(l), 97)
}

func windowEdge(s *scene) {
	l := s.limiter(1, time.Second)
	for range 5 {
		s.allowed(l, 1)
		s.clock.Add(time.Second - time.Microsecond)
		s.denied(l, 1)
		s.clock.Add(time.Microsecond)
	}
}

func calendar(s *scene) {
	for _, c := range []struct {
		period         weir.Calendar
		zone, at, next string
	}{
		{weir.Month, "UTC", "2024-02-10T12:00:00Z", "2024-03-01T00:00:00Z"},
		{weir.Month, "Asia/Kolkata", "2024-12-31T18:30:00Z", "2025-01-31T18:30:00Z"},
		{weir.Week, "Europe/Berlin", "2024-03-31T21:59:59Z", "2024-03-31T22:00:00Z"},
		{weir.Day, "America/New_York", "2024-11-03T04:00:00Z", "2024-11-04T05:00:00Z"},  // 25 hours
		{weir.Day, "America/Sao_Paulo", "2018-11-03T12:00:00Z", "2018-11-04T03:00:00Z"}, // no midnight
		{weir.Day, "America/Havana", "2023-11-04T12:00:00Z", "2023-11-05T04:00:00Z"},    // two midnights
		{weir.Day, "Pacific/Apia", "2011-12-29T12:00:00Z", "2011-12-30T10:00:00Z"},      // a day left out
		{weir.Day, "Europe/Berlin", "2060-12-31T12:00:00Z", "2060-12-31T23:00:00Z"},     // past the zone's table
	} {
		zone, err := time.LoadLocation(c.zone)
		s.ok(err)
		at, err := time.Parse(time.RFC3339, c.at)
		s.ok(err)
		next, err := time.Parse(time.RFC3339, c.next)
		s.ok(err)
		l := s.named(freshName(), weir.Limit{Algorithm: weir.FixedWindow, Count: 1, Calendar: c.period, Zone: zone})
		s.clock.Set(at)
		s.allowed(l, 1)
		equal(s, "retry time in "+c.zone, s.denied(l, 1).RetryAfter, next.Sub(at))
		s.clock.Set(next.Add(-time.Microsecond))
		s.denied(l, 1)
		s.clock.Set(next)
		s.allowed(l, 1)
		s.clock.Add(2 * time.Hour)
		s.denied(l, 1)
	}
}
