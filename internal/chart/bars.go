package chart

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/internal/period"
)

// Bars is a chart of requests over time, the denied stacked on the rest. The
// template "bars" draws it.
type Bars struct {
	Requests, Denied []int64 // for each step
	Start            time.Time
	Step             time.Duration
	// Period, if set, makes time count from zero, with a mark at each period.
	Period time.Duration
	// Shadow says that the denials were only reported.
	Shadow bool
}

// Top is the round number at the top of the scale.
func (b Bars) Top() int64 {
	var most int64
	for _, n := range b.Requests {
		most = max(most, n)
	}
	for scale := int64(1); ; scale *= 10 {
		for _, round := range []int64{2, 4, 6, 8, 10, 12, 16} {
			if round*scale >= most {
				return round * scale
			}
		}
	}
}

// Half is the number in the middle of the scale.
func (b Bars) Half() int64 { return b.Top() / 2 }

// Each names the length of a step, such as "5m".
func (b Bars) Each() string { return period.Format(b.Step) }

// Column is one step, with heights in percent.
type Column struct {
	X               int
	Allowed, Denied float64
	Title           string
}

// Columns returns the steps that had requests.
func (b Bars) Columns() (columns []Column) {
	top := float64(b.Top())
	height := func(n int64) float64 {
		if n == 0 {
			return 0
		}
		return max(float64(int(float64(n)/top*1000))/10, 0.8) // one request must show
	}
	for i, n := range b.Requests {
		if n > 0 {
			when := b.label(time.Duration(i)*b.Step, time.DateTime)
			title := fmt.Sprintf("%s: %s, %s denied", when, Count(n, "request"), Number(b.Denied[i]))
			columns = append(columns, Column{i, height(n - b.Denied[i]), height(b.Denied[i]), title})
		}
	}
	return columns
}

// Tick is a mark on the axis of time, at a percentage of its length.
type Tick struct {
	At    float64
	Label string
}

// Ticks returns up to five marks at round times, as many as a phone has room for.
func (b Bars) Ticks() (ticks []Tick) {
	const day = 24 * time.Hour
	span := time.Duration(len(b.Requests)) * b.Step
	every := b.Period
	if every == 0 {
		every = (span/5/day + 1) * day
		for _, round := range strings.Fields("12h 6h 4h 3h 2h 1h 30m 15m 10m 5m 2m 1m 30s 15s 10s 5s 2s 1s") {
			if d, _ := time.ParseDuration(round); span < 5*d {
				every = d
			}
		}
	}
	layout := time.TimeOnly
	if every >= time.Minute {
		layout = "15:04"
	}
	first := (every - time.Duration(b.Start.UnixNano())%every) % every
	for at := first; at < span; at += every {
		label := b.label(at, layout)
		if t := b.Start.Add(at); b.Period == 0 && t.Truncate(day).Equal(t) {
			label = t.Format("Jan 2")
		}
		ticks = append(ticks, Tick{float64(int(float64(at)/float64(span)*1e4)) / 100, label})
	}
	return ticks
}

func (b Bars) label(at time.Duration, layout string) string {
	if b.Period > 0 {
		return period.Format(at)
	}
	return b.Start.Add(at).Format(layout)
}
