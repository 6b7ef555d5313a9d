// Package period reads and writes lengths of time as people do.
package period

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// The first name of each unit is the one written, also in Redis keys.
var units = []struct {
	length time.Duration
	names  []string
}{
	{365 * day, []string{"y", "yr", "year", "years"}},
	{7 * day, []string{"w", "wk", "week", "weeks"}},
	{day, []string{"d", "day", "days"}},
	{time.Hour, []string{"h", "hr", "hrs", "hour", "hours"}},
	{time.Minute, []string{"m", "min", "mins", "minute", "minutes"}},
	{time.Second, []string{"s", "sec", "secs", "second", "seconds"}},
	{time.Millisecond, []string{"ms", "millisecond", "milliseconds"}},
	{time.Microsecond, []string{"us", "µs", "microsecond", "microseconds"}},
}

var term = regexp.MustCompile(`^([0-9]{1,20}(?:\.[0-9]{1,9})?)? ?(\pL+) ?`)

// Parse reads "15m", "1h30m", "2 days" or a bare unit such as "minute", in any
// letter case. A year is 365 days.
func Parse(s string) (time.Duration, error) {
	total := new(big.Rat)
	rest := strings.Join(strings.Fields(s), " ")
	for first := true; first || rest != ""; first = false {
		m := term.FindStringSubmatch(rest)
		if m == nil || m[1] == "" && (!first || m[0] != rest) {
			return 0, fmt.Errorf("%q is not a length of time: write a number and a unit, such as 30s, 15m, 1h or 7d", s)
		}
		length, err := unit(m[2])
		if err != nil {
			return 0, err
		}
		n := big.NewRat(1, 1)
		if m[1] != "" {
			n.SetString(m[1])
		}
		total.Add(total, n.Mul(n, big.NewRat(int64(length), 1)))
		rest = rest[len(m[0]):]
	}
	if !total.IsInt() || !total.Num().IsInt64() {
		return 0, fmt.Errorf("%q is not between 1µs and 366 days", s)
	}
	return time.Duration(total.Num().Int64()), nil
}

func unit(name string) (time.Duration, error) {
	lower := strings.ToLower(name)
	switch {
	case name == "M":
		return 0, fmt.Errorf("%q could be minutes or months: write min or month", name)
	case lower == "mo" || strings.HasPrefix(lower, "month"):
		return 0, fmt.Errorf("%q has no fixed length: write it in days, such as 30d", name)
	}
	for _, u := range units {
		if slices.Contains(u.names, lower) {
			return u.length, nil
		}
	}
	return 0, fmt.Errorf("unknown unit %q: use ms, s, min, hour, day or week", name)
}

// Format writes d in the largest unit that divides it, such as "90s" or "1h".
func Format(d time.Duration) string {
	for _, u := range units {
		if d != 0 && d%u.length == 0 {
			return strconv.FormatInt(int64(d/u.length), 10) + u.names[0]
		}
	}
	return d.String()
}
