package glob

import (
	"regexp"
	"strings"
	"testing"
)

// words returns every text of up to five of the letters.
func words(letters string) []string {
	all := []string{""}
	for i := 0; len(all[i]) < 5; i++ {
		for _, letter := range letters {
			all = append(all, all[i]+string(letter))
		}
	}
	return all
}

func TestAgreesWithRegexp(t *testing.T) {
	for _, pattern := range words("a/*") {
		want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$")
		for _, s := range words("a/") {
			if got := New(pattern).Matches(s); got != want.MatchString(s) {
				t.Errorf("%q on %q: got %v", pattern, s, got)
			}
		}
	}
}
