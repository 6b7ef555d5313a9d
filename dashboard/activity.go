package dashboard

import (
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/sketch"
)

const (
	step  = 5 * time.Second // one bar of a chart
	steps = 120             // the bars kept
	// Denied keys are counted in two sketches of half the chart each, so that
	// old offenders leave.
	stepsPerSketch = steps / 2
	offendersShown = 10
)

// The results of a decision, in the order that the page expects.
const (
	allowed = iota
	denied
	shadowDenied
	results
)

// activity is one rule's recent past. A decision only adds to a counter and
// reads no clock. The first one in each step sets a timer, which moves the
// counters into that step's bar; so an idle rule costs nothing.
type activity struct {
	pending [results]atomic.Uint32
	awake   atomic.Bool // the timer is set
	keys    atomic.Pointer[sketch.Sketch]

	// How the rule is used, judging by the decisions that set the timer.
	shadow, masked atomic.Bool

	mu        sync.Mutex
	latest    int64                   // the step that bars and sketches have reached
	bars      *[steps][results]uint32 // a ring; nil until the first decision
	olderKeys *sketch.Sketch
}

// start is what steps count from. It is long past, so that they are positive
// on a test's fake clock too. It has a monotonic reading, so that setting the clock moves no chart.
var start = time.Now().Add(-100 * 365 * 24 * time.Hour)

func (a *activity) record(e *weir.Event) {
	result := allowed
	if !e.Decision.Allowed {
		if result = denied; e.Shadow {
			result = shadowDenied
		}
	}
	a.pending[result].Add(1)
	if !a.awake.Load() {
		a.shadow.Store(e.Shadow)
		if strings.HasPrefix(e.Key, "id:") {
			a.masked.Store(true)
		}
		a.wake()
	}
	if result != allowed {
		keys := a.keys.Load()
		for ; keys == nil; keys = a.keys.Load() {
			a.keys.CompareAndSwap(nil, new(sketch.Sketch))
		}
		keys.Add(e.Key, e.Decision.Limit)
	}
}

func (a *activity) wake() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.awake.Load() {
		return
	}
	if a.bars == nil {
		a.bars = new([steps][results]uint32)
	}
	now := time.Since(start)
	a.advance(int64(now / step))
	a.awake.Store(true)
	time.AfterFunc(step-now%step, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		// In this order, a decision is either drained here or wakes the rule again.
		a.awake.Store(false)
		a.drain()
	})
}

func (a *activity) drain() {
	bar := &a.bars[a.latest%steps]
	for result := range bar {
		bar[result] = uint32(min(uint64(bar[result])+uint64(a.pending[result].Swap(0)), math.MaxUint32))
	}
}

// advance drops what is too old at step now.
func (a *activity) advance(now int64) {
	for s := max(a.latest, now-steps) + 1; s <= now; s++ {
		a.bars[s%steps] = [results]uint32{}
	}
	for range min(now/stepsPerSketch-a.latest/stepsPerSketch, 2) {
		a.olderKeys = a.keys.Swap(nil)
	}
	a.latest = max(a.latest, now)
}

// chart returns the bars, oldest first. A nil activity has seen nothing.
func (a *activity) chart() (bars [steps][results]uint32) {
	if a == nil {
		return bars
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.bars == nil {
		return bars
	}
	if a.awake.Load() {
		a.drain()
	}
	a.advance(int64(time.Since(start) / step))
	oldest := (a.latest + 1) % steps
	copy(bars[copy(bars[:], a.bars[oldest:]):], a.bars[:oldest])
	return bars
}

// offenders returns the most denied keys as of the last chart. Their notes
// are the capacities that denied them.
func (a *activity) offenders() []sketch.Item {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return sketch.Top(offendersShown, a.olderKeys, a.keys.Load())
}
