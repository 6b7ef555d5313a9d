package weir

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/period"
)

var (
	limitSyntax = regexp.MustCompile(`(?i)^([0-9][0-9,_.]*)\s*(k|m|million)?\s*(?:r|reqs?|requests?)?\s*(?:/|per\s|every\s)\s*(.*)$`)
	countSyntax = regexp.MustCompile(`^([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+|[0-9]+(_[0-9]+)+)(\.[0-9]+)?$`)
)

// ParseLimit reads a limit as people write it: "100/min", "100 per minute",
// "10r/s", "5/15m", "1,000/Hour", "10k/day", "2M/day" or "unlimited". The
// result is a token bucket, except that "/month" is the calendar's and so a
// fixed window. Text that could mean two things is an error.
func ParseLimit(s string) (Limit, error) {
	l, err := parseLimit(strings.Join(strings.Fields(s), " "))
	if err == nil {
		err = l.Validate()
	}
	if err != nil {
		return Limit{}, fmt.Errorf("limit %q: %w", s, err)
	}
	return l, nil
}

func parseLimit(s string) (Limit, error) {
	if strings.EqualFold(s, "unlimited") {
		return Limit{Unlimited: true}, nil
	}
	m := limitSyntax.FindStringSubmatch(s)
	if m == nil || len(s) > 100 {
		return Limit{}, errors.New(`write a count and a period, such as 100/min or 5/15m, or "unlimited"`)
	}
	count, err := parseCount(m[1], strings.ToLower(m[2]))
	if err != nil {
		return Limit{}, err
	}
	switch strings.TrimLeft(strings.TrimPrefix(strings.ToLower(m[3]), "1"), " ") {
	case "month", "months", "mo":
		return Limit{Algorithm: FixedWindow, Count: count, Calendar: Month}, nil
	}
	per, err := period.Parse(m[3])
	if err == nil && per == 0 {
		err = errors.New("the period must be longer than zero")
	}
	return Limit{Count: count, Per: per}, err
}

func parseCount(digits, scale string) (int64, error) {
	if !countSyntax.MatchString(digits) || scale == "" && strings.Contains(digits, ".") {
		return 0, fmt.Errorf("%s is not plainly a whole number: write 1500 or 1,500, and 1/2s for half a request a second", digits)
	}
	n, _ := new(big.Rat).SetString(strings.NewReplacer(",", "", "_", "").Replace(digits))
	n.Mul(n, big.NewRat(map[string]int64{"": 1, "k": 1e3, "m": 1e6, "million": 1e6}[scale], 1))
	if !n.IsInt() || !n.Num().IsInt64() {
		return 0, fmt.Errorf("count %s%s is not a whole number up to 10^12", digits, scale)
	}
	return n.Num().Int64(), nil
}

// String returns the count and period as ParseLimit reads them, such as
// "100/min" or "5/15m". A concurrency limit reads "10 at once".
func (l Limit) String() string {
	count := strconv.FormatInt(l.Count, 10)
	switch {
	case l.Unlimited:
		return "unlimited"
	case l.Algorithm == Concurrency:
		return count + " at once"
	case l.Calendar != 0 && l.Calendar <= Month:
		return count + "/" + calendars[l.Calendar].name
	}
	switch l.Per {
	case time.Second:
		return count + "/s"
	case time.Minute:
		return count + "/min"
	case time.Hour:
		return count + "/hour"
	case 24 * time.Hour:
		return count + "/day"
	default:
		return count + "/" + period.Format(l.Per)
	}
}
