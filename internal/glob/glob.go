// Package glob matches text against patterns in which * stands for any run of
// characters, slashes too.
package glob

import "strings"

// Pattern is the literal pieces between the stars.
type Pattern []string

// New returns the pattern for text, in which only * is special.
func New(text string) Pattern { return strings.Split(text, "*") }

// Matches never backtracks: the earliest place for each piece is the best.
func (p Pattern) Matches(s string) bool {
	if len(p) == 1 {
		return s == p[0]
	}
	s, ok := strings.CutPrefix(s, p[0])
	for i := 1; ok && i < len(p)-1; i++ {
		_, s, ok = strings.Cut(s, p[i])
	}
	return ok && strings.HasSuffix(s, p[len(p)-1])
}
