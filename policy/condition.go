package policy

import "github.com/weir/weir/internal/glob"

// field is a part of a request.
type field struct {
	kind kind
	name string // of the header, cookie, parameter or value
}

// condition is one match, except or exempt in the file. All its tests must hold.
type condition []test

// test holds if a field fits any of the patterns.
type test struct {
	field
	patterns []glob.Pattern
}

// matches is for applying a rule. Any spelling or value of a field will do, so
// that none escapes it.
func (c condition) matches(q *request) bool {
	for i := range c {
		if fit, _ := c[i].run(q); fit == 0 {
			return false
		}
	}
	return true
}

// exempts is for lifting a rule. Every spelling and value must fit, so that
// none borrows the exemption.
func (c condition) exempts(q *request) bool {
	for i := range c {
		if fit, of := c[i].run(q); fit == 0 || fit < of {
			return false
		}
	}
	return true
}

// run counts the field's values, and those that fit.
func (t *test) run(q *request) (fit, of int) {
	of = q.count(&t.field)
	for i := range of {
		value := q.value(&t.field, i)
		for _, p := range t.patterns {
			if p.Matches(value) {
				fit++
				break
			}
		}
	}
	return fit, of
}
