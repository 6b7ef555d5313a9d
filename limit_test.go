package weir_test

import (
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
)

func TestParseLimit(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]weir.Limit{
		"100/min":             {Count: 100, Per: time.Minute},
		"100/m":               {Count: 100, Per: time.Minute},
		" 100  per  Minute\r": {Count: 100, Per: time.Minute},
		"10r/s":               {Count: 10, Per: time.Second},
		"10 requests / sec":   {Count: 10, Per: time.Second},
		"5/15m":               {Count: 5, Per: 15 * time.Minute},
		"5 every 1h 30m":      {Count: 5, Per: 90 * time.Minute},
		"1/0.5s":              {Count: 1, Per: 500 * time.Millisecond},
		"1,000/Hour":          {Count: 1000, Per: time.Hour},
		"1_000/2 days":        {Count: 1000, Per: 2 * day},
		"010/s":               {Count: 10, Per: time.Second},
		"10k/day":             {Count: 10_000, Per: day},
		"2.5M/WEEK":           {Count: 2_500_000, Per: 7 * day},
		"0/s":                 {Per: time.Second},
		"1000/month":          {Algorithm: weir.FixedWindow, Count: 1000, Calendar: weir.Month},
		"Unlimited":           {Unlimited: true},
	} {
		got, err := weir.ParseLimit(text)
		if err != nil || got != want {
			t.Errorf("%q: %#v, %v", text, got, err)
		}
		if again, err := weir.ParseLimit(got.String()); err != nil || again != want {
			t.Errorf("%q is written as %q: %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"":                "a count and a period",
		"100":             "a count and a period",
		"-1/s":            "a count and a period",
		"100/":            "not a length of time",
		"100/60":          "not a length of time",
		"100/M":           "minutes or months",
		"1.000/s":         "whole number",
		"1,5/s":           "whole number",
		"1.0001k/s":       "whole number",
		"5/2 months":      "no fixed length",
		"5/fortnight":     "unknown unit",
		"5/0s":            "longer than zero",
		"5/367d":          "366 days",
		"5/999999y":       "366 days",
		"1000000000001/s": "10^12",
	} {
		if _, err := weir.ParseLimit(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func TestParseAlgorithm(t *testing.T) {
	for _, text := range []string{"sliding_log", "Sliding-Log", "SLIDING LOG", "SlidingLog"} {
		if a, err := weir.ParseAlgorithm(text); a != weir.SlidingLog || err != nil {
			t.Errorf("%q: %v, %v", text, a, err)
		}
	}
	if _, err := weir.ParseAlgorithm("leaky"); err == nil || !strings.Contains(err.Error(), "token_bucket") {
		t.Error(err)
	}
}

func TestNewRefuses(t *testing.T) {
	for want, limit := range map[string]weir.Limit{
		"set Per":            {Count: 1},
		"count -1":           {Count: -1, Per: time.Second},
		"burst":              {Count: 1, Per: time.Second, Burst: weir.MaxCount + 1},
		"only token_bucket":  {Algorithm: weir.FixedWindow, Count: 1, Per: time.Second, Burst: 2},
		"366 days":           {Count: 1, Per: weir.MaxPeriod + time.Microsecond},
		"microseconds":       {Count: 1, Per: time.Second / 3},
		"needs fixed_window": {Count: 1, Calendar: weir.Day},
		"not both":           {Algorithm: weir.FixedWindow, Count: 1, Per: time.Hour, Calendar: weir.Day},
		"a zone needs":       {Count: 1, Per: time.Second, Zone: time.UTC},
		"have a lockout":     {Algorithm: weir.Concurrency, Count: 1, Lockout: time.Second},
		"unknown algorithm":  {Algorithm: 9, Count: 1, Per: time.Second},
	} {
		if _, err := weir.New("l", limit); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%#v: %v, want %q", limit, err, want)
		}
	}
}
