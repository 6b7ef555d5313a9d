package policy

import (
	"math"
	"slices"
	"strings"
)

// index finds the few conditions that a request may meet, among many.
//
// Each condition is filed under how one of its fields must begin or end,
// whichever it shares with the fewest others. So a thousand rules may differ by
// path, by host or by a header, and a request is still tested against a few.
type index struct {
	entries []entry
	always  []int32 // the entries that are not filed
	shelves []*shelf
}

type entry struct {
	condition condition
	rule      *Rule // nil for an exemption
}

// side is the beginning or the end of a field.
type side struct {
	field
	end bool
}

// shelf holds the entries filed under one side.
type shelf struct {
	side
	tree tree
}

// anchor is text that a side must have.
type anchor struct {
	side
	text string
}

// Up to this many conditions, testing each is quicker than looking them up.
const fewEntries = 4

func (x *index) add(c condition, r *Rule) { x.entries = append(x.entries, entry{c, r}) }

func (x *index) build() {
	crowd := map[anchor]int{}
	for _, e := range x.entries {
		for _, a := range slices.Concat(e.condition.anchors()...) {
			crowd[a]++
		}
	}
	shelves := map[side]*shelf{}
	for id, e := range x.entries {
		best := leastCrowded(e.condition.anchors(), crowd)
		if best == nil || len(x.entries) <= fewEntries {
			x.always = append(x.always, int32(id))
			continue
		}
		for _, a := range best {
			if shelves[a.side] == nil {
				shelves[a.side] = &shelf{side: a.side}
				x.shelves = append(x.shelves, shelves[a.side])
			}
			shelves[a.side].tree.add(a.text, int32(id))
		}
	}
}

// anchors lists the ways to file a condition. In each, a request that meets the
// condition has at least one of the anchors.
func (c condition) anchors() (ways [][]anchor) {
	for _, t := range c {
		var begins, ends []anchor
		for _, p := range t.patterns {
			begins = append(begins, anchor{side{t.field, false}, p[0]})
			ends = append(ends, anchor{side{t.field, true}, string(new(tail).reverse(p[len(p)-1]))})
		}
		ways = append(ways, begins, ends)
	}
	return ways
}

func leastCrowded(ways [][]anchor, crowd map[anchor]int) (best []anchor) {
	least := math.MaxInt
	for _, way := range ways {
		worst := 0
		for _, a := range way {
			n := crowd[a]
			if len(a.text) <= 1 { // such as "/", which every path has
				n += maxRules
			}
			worst = max(worst, n)
		}
		if worst < least {
			best, least = way, worst
		}
	}
	return best
}

// tail is as much of a text's end as is filed. Go keeps a string of this length
// on the stack.
type tail [32]byte

func (t *tail) reverse(s string) []byte {
	b := t[:copy(t[:], s[max(len(s)-len(t), 0):])]
	slices.Reverse(b)
	return b
}

// candidates returns the entries worth testing, in order. It may use space.
func (x *index) candidates(q *request, space []int32) []int32 {
	if x.shelves == nil {
		return x.always
	}
	ids := append(space, x.always...) //nolint:gocritic // space is scratch
	for _, s := range x.shelves {
		for i := range q.count(&s.field) {
			if value := q.value(&s.field, i); s.end {
				ids = s.tree.collect(string(new(tail).reverse(value)), ids)
			} else {
				ids = s.tree.collect(value, ids)
			}
			// A header can come thousands of times.
			if len(ids) > 2*len(x.entries) {
				ids = unique(ids)
			}
		}
	}
	return unique(ids)
}

func unique(ids []int32) []int32 {
	if len(ids) < 2 {
		return ids
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// tree is a radix tree of numbers, filed under texts.
type tree struct {
	edge     string // from the parent
	ids      []int32
	initials string // of the children's edges
	children []*tree
}

func (t *tree) add(text string, id int32) {
	for text != "" {
		i := strings.IndexByte(t.initials, text[0])
		if i < 0 {
			i = len(t.children)
			t.initials, t.children = t.initials+text[:1], append(t.children, &tree{edge: text})
		}
		child, shared := t.children[i], 0
		for shared < min(len(text), len(child.edge)) && text[shared] == child.edge[shared] {
			shared++
		}
		if shared < len(child.edge) {
			t.children[i] = &tree{edge: text[:shared], initials: child.edge[shared : shared+1], children: []*tree{child}}
			child.edge = child.edge[shared:]
		}
		t, text = t.children[i], text[shared:]
	}
	t.ids = append(t.ids, id)
}

// collect appends what is filed under any prefix of text.
func (t *tree) collect(text string, ids []int32) []int32 {
	for {
		ids = append(ids, t.ids...)
		if text == "" {
			return ids
		}
		i := strings.IndexByte(t.initials, text[0])
		if i < 0 || !strings.HasPrefix(text, t.children[i].edge) {
			return ids
		}
		t = t.children[i]
		text = text[len(t.edge):]
	}
}
