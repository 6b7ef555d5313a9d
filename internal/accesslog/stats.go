package accesslog

import (
	"fmt"
	"strings"

	"github.com/weir/weir/internal/chart"
)

// Stats says how a reading went.
type Stats struct {
	Requests   int64
	Unreadable int64
	// Late counts requests left out for being over Window lines out of place.
	Late int64
	// Problems are the first few unreadable lines.
	Problems []Problem
}

// Problem is an unreadable line.
type Problem struct {
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Reason string `json:"reason"`
}

const maxProblems = 5

// Notes says in words what was skipped, if anything.
func (s Stats) Notes() (notes []string) {
	if s.Unreadable > 0 {
		var places []string
		for _, p := range s.Problems {
			places = append(places, fmt.Sprintf("%s:%d (%s)", p.File, p.Line, p.Reason))
		}
		if s.Unreadable > maxProblems {
			places = append(places, "and more")
		}
		notes = append(notes, fmt.Sprintf("Skipped %s: %s.", chart.Count(s.Unreadable, "unreadable line"), strings.Join(places, ", ")))
	}
	if s.Late > 0 {
		notes = append(notes, fmt.Sprintf("Skipped %s that came over %s lines out of time order.", chart.Count(s.Late, "request"), chart.Number(Window)))
	}
	return notes
}
