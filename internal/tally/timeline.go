package tally

import "time"

// MaxSteps bounds a timeline's length.
const MaxSteps = 240

// Each of these divides the next, so steps merge without remainder.
var steps = []time.Duration{
	time.Second, 2 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 24 * time.Hour,
}

// Timeline holds rows of counts over the same steps of time. The steps are
// aligned to the Unix epoch, and lengthen as time goes on.
type Timeline struct {
	step, start int64 // microseconds
	length      int
	at          int   // the present step
	next        int64 // when that ends
	rows        [][MaxSteps]int64
}

// NewTimeline returns a timeline whose steps are at least step long.
func NewTimeline(rows int, step time.Duration) *Timeline {
	return &Timeline{step: max(step.Microseconds(), 1), rows: make([][MaxSteps]int64, rows)}
}

// Advance moves on to now, in Unix microseconds. Time does not go back.
func (t *Timeline) Advance(now int64) {
	if now < t.next {
		return
	}
	if t.length == 0 {
		t.start = now - now%t.step
	}
	for (now-t.start)/t.step >= MaxSteps {
		t.lengthen()
	}
	t.at = int((now - t.start) / t.step)
	t.length, t.next = t.at+1, t.start+int64(t.at+1)*t.step
}

func (t *Timeline) lengthen() {
	step := 2 * t.step
	for _, round := range steps {
		if s := round.Microseconds(); s > t.step && s%t.step == 0 {
			step = s
			break
		}
	}
	start := t.start - t.start%step
	for r := range t.rows {
		var merged [MaxSteps]int64
		for i, n := range t.rows[r][:t.length] {
			merged[(t.start+int64(i)*t.step-start)/step] += n
		}
		t.rows[r] = merged
	}
	t.step, t.start = step, start
}

// Add counts one in a row, at the present time.
func (t *Timeline) Add(row int) { t.rows[row][t.at]++ }

// Row returns a row's count for each step.
func (t *Timeline) Row(row int) []int64 { return t.rows[row][:t.length] }

// Start returns when the first step begins.
func (t *Timeline) Start() time.Time { return time.UnixMicro(t.start).UTC() }

// Step returns the length of a step.
func (t *Timeline) Step() time.Duration { return time.Duration(t.step) * time.Microsecond }
