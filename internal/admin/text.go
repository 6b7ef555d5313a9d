package admin

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Peeked describes the answer to a peek, for a terminal.
func (a Answer) Peeked() string {
	return fmt.Sprintf("Key %q of rule %q:\n%s", a.Key, a.Rule, a.states())
}

// Cleared describes the answer to a reset, for a terminal.
func (a Answer) Cleared() string {
	text := fmt.Sprintf("Reset key %q of rule %q. It was:\n%s", a.Key, a.Rule, a.states())
	if !a.InUse {
		text = fmt.Sprintf("Key %q of rule %q had used nothing, so there was nothing to reset.\n", a.Key, a.Rule)
	}
	for _, rule := range a.AlsoOver {
		text += fmt.Sprintf("It is still over the limit of rule %q.\n", rule)
	}
	return text
}

func (a Answer) states() string {
	var b strings.Builder
	for _, s := range a.Limits {
		limit := s.Limit
		if s.Override {
			limit += " (override)"
		} else if s.Plan != "" {
			limit += " (plan " + s.Plan + ")"
		}
		fmt.Fprintf(&b, "  %s: %s\n", printable(limit), s.describe())
	}
	if a.Shadow {
		b.WriteString("The rule is in shadow, so it only reports denials.\n")
	}
	return b.String()
}

func (s State) describe() string {
	text := "denied"
	switch {
	case s.Allowed:
		text = "allowed"
	case s.LockedOut:
		text = "locked out"
	}
	if s.RetryAfter > 0 {
		text += " for " + wait(s.RetryAfter)
	}
	if !s.Unlimited {
		text += fmt.Sprintf(", %d of %d left", s.Remaining, s.Capacity)
	}
	if s.ResetAfter > 0 {
		text += ", full again in " + wait(s.ResetAfter)
	}
	if s.Degraded {
		text += " (a best effort: the store is degraded)"
	}
	return text
}

func wait(seconds float64) string {
	const day = 24 * time.Hour
	d := time.Duration(math.Ceil(seconds)) * time.Second
	if d < 2*day {
		return d.String()
	}
	d += time.Hour - time.Second // to round up
	return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
}

// printable keeps a server's text from steering the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
