package main

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
)

const tableHead = "| case | Weir | best peer | lead | target | other peers |\n|---|---|---|---|---|---|\n"

// row is one comparison. Its first contestant is Weir.
type row struct {
	name        string
	unit        unit
	target      float64 // the lead that is wanted; 0 for none
	atMost      float64 // or the figure that is
	rounds      int     // if fewer than usual are enough
	contestants []contestant
}

// contestant takes one turn each time it is run. It panics if any decision was
// an error, a fallback or the wrong verdict.
type contestant struct {
	name string
	run  func() result
}

type result struct {
	value float64
	note  string
}

type unit struct {
	format   string
	scale    float64
	moreWins bool
}

var (
	nanoseconds = unit{"%.0f ns", 1, false}
	cpuTime     = unit{"%.0f µs of CPU", 1e-3, false}
	byteCount   = unit{"%.1f B", 1, false}
	perSecond   = unit{"%.1fk/s", 1e-3, true}
)

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (u unit) show(r result) string {
	text := fmt.Sprintf(u.format, r.value*u.scale)
	if r.note != "" {
		text += " (" + r.note + ")"
	}
	return text
}

func (u unit) lead(of, over float64) float64 {
	if u.moreWins {
		return of / over
	}
	return over / of
}

func (r row) measure() string {
	if *alone {
		r.contestants = r.contestants[:1]
	}
	turns := make([][]result, len(r.contestants))
	for round := range cmp.Or(r.rounds, *rounds) {
		for i := range turns {
			i = (i + round) % len(turns) // nobody always goes first
			runtime.GC()
			turns[i] = append(turns[i], r.contestants[i].run())
		}
	}
	medians := make([]result, len(turns))
	for i, results := range turns {
		slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.value, b.value) })
		medians[i] = results[len(results)/2]
	}
	return r.format(medians)
}

func (r row) format(figures []result) string {
	best := len(figures) - 1
	for i := 1; i < len(figures); i++ {
		if r.unit.lead(figures[i].value, figures[best].value) > 1 {
			best = i
		}
	}
	var others []string
	for i := 1; i < len(figures); i++ {
		if i != best {
			others = append(others, r.contestants[i].name+" "+r.unit.show(result{value: figures[i].value}))
		}
	}
	lead := math.Floor(100*r.unit.lead(figures[0].value, figures[best].value)) / 100
	target, met := fmt.Sprintf("%gx", r.target), lead >= r.target
	if r.atMost > 0 {
		target, met = "at most "+r.unit.show(result{value: r.atMost}), figures[0].value <= r.atMost
	}
	switch {
	case r.target == 0 && r.atMost == 0:
		target = "none"
	case !met:
		target += ", **missed**"
	}
	return fmt.Sprintf("| %s | %s | %s %s | %.2fx | %s | %s |", r.name, r.unit.show(figures[0]),
		r.contestants[best].name, r.unit.show(figures[best]), lead, target, strings.Join(others, ", "))
}
