package chart

import (
	"fmt"
	"testing"
	"time"
)

func TestText(t *testing.T) {
	for _, c := range [][2]string{
		{Count(1, "client") + ", " + Count(1234567, "line"), "1 client, 1,234,567 lines"},
		{Percent(0, 0) + Percent(1, 1e6) + Percent(1, 3) + Percent(999_999, 1e6) + Percent(2, 2), "0%<0.1%33.3%>99.9%100%"},
		{Printable("é\x1b[2J\r\n\u202e\u009b\xff\"\\"), `é\x1b[2J\r\n\u202e\u009b\xff"\`},
		{Spark(Squeeze([]int64{0, 0, 1, 0, 25, 25, 100}, 4), 100), "·▁▄█"},
		{Spark([]int64{0}, 0), "·"},
		{Table([][]string{{"KEY", "N"}, {"a\tb\x1b", "10"}}, 1), "  KEY        N\n  a\\tb\\x1b  10\n"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTicksFallOnRoundTimes(t *testing.T) {
	b := Bars{Requests: make([]int64, 100), Start: time.Date(2025, 1, 29, 19, 0, 0, 0, time.UTC), Step: 6 * time.Minute}
	if got, want := fmt.Sprint(b.Ticks()), "[{20 21:00} {50 Jan 30} {80 03:00}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
