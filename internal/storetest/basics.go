package storetest

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir"
)

func smallestLimit(s *scene) { equal(s, "admitted", s.drain(s.limiter(1, 10*time.Second)), 1) }

func zeroDeniesEverything(s *scene) {
	l := s.limiter(0, time.Second)
	for _, cost := range []int64{0, 1} {
		equal(s, "decision", s.denied(l, cost), weir.Decision{Impossible: true})
		s.clock.Add(time.Hour)
	}
}

func denialIsFree(s *scene) {
	l := s.limiter(10, time.Minute)
	s.allowed(l, 8)
	s.denied(l, 5)
	equal(s, "remaining", s.allowed(l, 1).Remaining, 1)
}

func impossibleCost(s *scene) {
	l := s.limiter(20, time.Minute)
	for _, cost := range []int64{21, 1 << 62} {
		equal(s, "decision", s.denied(l, cost), weir.Decision{Impossible: true, Limit: 20, Remaining: 20})
	}
	if _, err := l.AllowN(s.Context(), "k", -1); err == nil {
		s.Fatal("a negative cost was taken")
	}
	s.allowed(l, 20)
}

func equalTimestamps(s *scene) { equal(s, "admitted", s.drain(s.limiter(600, time.Second)), 600) }

func parallelCallers(s *scene) {
	var (
		admitted atomic.Int64
		wg       sync.WaitGroup
	)
	l := s.limiter(100, time.Minute)
	for range 64 {
		wg.Go(func() {
			for range 10 {
				d, err := l.Allow(s.Context(), "k")
				if err != nil || d.Degraded {
					s.Error(d, err)
				} else if d.Allowed {
					admitted.Add(1)
				}
			}
		})
	}
	wg.Wait()
	equal(s, "admitted", admitted.Load(), 100)
}

func peekAndReset(s *scene) {
	l := s.limiter(2, time.Minute)
	equal(s, "new key", s.decided(l.Peek(s.Context(), "k")), weir.Decision{Allowed: true, Limit: 2, Remaining: 2})
	equal(s, "admitted", s.drain(l), 2)
	equal(s, "spent key", s.decided(l.Peek(s.Context(), "k")), s.denied(l, 1))
	s.ok(l.Reset(s.Context(), "k"))
	equal(s, "admitted after a reset", s.drain(l), 2)
}

func changedLimit(s *scene) {
	l := s.limiter(5, time.Minute)
	equal(s, "admitted", s.drain(l), 5)
	s.ok(l.SetLimit(s.limit(10, time.Minute)))
	equal(s, "remaining under 10", s.allowed(l, 2).Remaining, 3)
	s.ok(l.SetLimit(s.limit(5, time.Minute)))
	equal(s, "remaining under 5", s.denied(l, 1).Remaining, 0)
	for _, c := range []struct {
		limit weir.Limit
		left  int64
	}{{s.limit(8, time.Minute), 1}, {s.limit(8, time.Hour), 8}} {
		other, err := l.With(c.limit)
		s.ok(err)
		equal(s, "remaining under "+c.limit.String(), s.remaining(other), c.left)
	}
}

func opaqueKeys(s *scene) {
	long, name := strings.Repeat("x", 5000), freshName()
	hashed := "#" + strings.TrimPrefix(weir.SecretKey(long), "id:")
	for _, suffix := range []string{"", ":a", "}:a", "{", "\x00", " ", long} {
		l := s.named(name+suffix, s.limit(1, time.Minute))
		keys := []string{
			"", "\x00", "\x00\x00", "a", "A", "a ", "a:", ":a", "a}", "{a}", "{}", "a}:" + name, "a\r\nb", "\xff", "\xfe", "a:log",
			"aaaa", "aaaaa", "aaaaaaaa", "aaaaaaaaa", long, long + "y", hashed, weir.SecretKey(long),
			weir.Key("a|b", "c"), weir.Key("a", "b|c"), weir.Key("a%7Cb", "c"), weir.SecretKey("ab", "c"), weir.SecretKey("a", "bc"),
		}
		for _, first := range []bool{true, false} {
			for _, key := range keys {
				if s.decided(l.Allow(s.Context(), key)).Allowed != first {
					s.Fatalf("name %.20q, key %.20q: allowed is not %t", suffix, key, first)
				}
			}
		}
	}
}
