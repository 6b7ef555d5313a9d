package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"
)

// maxErrors is more than anyone reads, and bounds the work on a wrong file.
const maxErrors = 200

// Pos is a place in a file, counted from 1. The zero Pos is that of a field
// that was not given.
type Pos struct{ Line, Column int }

// Given reports whether the value was in the file.
func (p Pos) Given() bool { return p.Line > 0 }

// Error is one fault in a file.
type Error struct {
	File string // empty if the text came from no file
	Pos
	Message string // what is wrong, and the likely fix
}

// Error returns "file:line:column: message".
func (e *Error) Error() string {
	return strings.TrimPrefix(fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message), ":")
}

// Errors is every fault in a file, in order.
type Errors []*Error

// Error returns one fault a line.
func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i := range e {
		lines[i] = e[i].Error()
	}
	return strings.Join(lines, "\n")
}

// Errorf notes a fault, unless it is at a value that Decode could not read, or
// was noted before by way of an alias.
func (f *File) Errorf(at Pos, format string, args ...any) {
	if f.full() || slices.Contains(f.unreadable, at) {
		return
	}
	e := Error{f.Name, at, fmt.Sprintf(format, args...)}
	if slices.ContainsFunc(f.errs, func(old *Error) bool { return *old == e }) {
		return
	}
	if len(f.errs) == maxErrors {
		e.Message = "too many errors: fix the others first"
	}
	f.errs = append(f.errs, &e)
}

// reject notes that a node has the wrong shape, so that nothing more is said of it.
func (f *File) reject(n *yaml.Node, format string, args ...any) {
	if f.Errorf(At(n), format, args...); !f.full() && !slices.Contains(f.unreadable, At(n)) {
		f.unreadable = append(f.unreadable, At(n))
	}
}

func (f *File) full() bool { return len(f.errs) > maxErrors }

// Err returns the faults noted so far as Errors, or nil.
func (f *File) Err() error {
	if len(f.errs) == 0 {
		return nil
	}
	slices.SortStableFunc(f.errs[:min(len(f.errs), maxErrors)], func(a, b *Error) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column)
	})
	return f.errs
}

// Closest returns the one of known that word is likely a slip for, or "".
func Closest(word string, known []string) string {
	best, least := "", min(len(word)/4+2, 4)
	for _, k := range known {
		if len(word) > len(k)+least {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(k)); d < least {
			best, least = k, d
		}
	}
	return best
}
