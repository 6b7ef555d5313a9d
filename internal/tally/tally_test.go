package tally

import (
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestSampleIsExactAndThenClose(t *testing.T) {
	for _, c := range []struct{ keys, within int64 }{{5000, 0}, {100_000, 5000}} {
		s := NewSample[int](5000)
		for range 3 {
			for i := range c.keys {
				*s.At(strconv.FormatInt(i, 10))++
			}
		}
		if off := s.Keys() - c.keys; max(off, -off) > c.within || (s.Weight() == 1) != (c.within == 0) || s.held > 5000 {
			t.Errorf("%d keys counted as %d × %d", c.keys, s.held, s.Weight())
		}
		if slices.ContainsFunc(slices.Collect(s.Values()), func(n int) bool { return n != 3 }) {
			t.Errorf("%d keys: a kept value is not whole", c.keys)
		}
	}
}

func TestTopKeepsTheFrequentThroughAFloodOfOthers(t *testing.T) {
	top := NewTop(100)
	for i := range int64(20_000) {
		if top.Add(strconv.FormatInt(i, 10), i); i < 100 && !top.Exact() {
			t.Fatal("not exact below its size")
		}
		if i >= 10_000 && i%10 == 0 {
			top.Add("late", i)
		}
	}
	if got := *top.Most(1)[0]; got != (Count{"late", 1000, 10_000, 19_990}) || top.Exact() || len(top.counts) > 100 {
		t.Errorf("got %+v of %d keys", got, len(top.counts))
	}
}

func TestTimelineKeepsEachCountInItsStep(t *testing.T) {
	for _, gap := range []time.Duration{time.Millisecond, 7 * time.Second, time.Hour, 100 * time.Hour} {
		line, first := NewTimeline(2, time.Second), time.Date(2025, 1, 29, 13, 5, 9, 0, time.UTC)
		for i := range time.Duration(1000) {
			line.Advance(first.Add(i * gap).UnixMicro())
			line.Add(1)
		}
		want := make([]int64, len(line.Row(1)))
		for i := range time.Duration(1000) {
			want[first.Add(i*gap).Sub(line.Start())/line.Step()]++
		}
		if !slices.Equal(line.Row(1), want) || slices.Max(line.Row(0)) != 0 || line.Start().UnixNano()%int64(line.Step()) != 0 {
			t.Errorf("every %s: steps of %s from %s hold %v", gap, line.Step(), line.Start(), line.Row(1))
		}
	}
}
