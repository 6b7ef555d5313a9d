package dashboard

import (
	"runtime"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
)

var pass = weir.Event{Decision: weir.Decision{Allowed: true}}

// Nobody looks at the chart until the end, as when the page is opened late.
func TestDecisionsLandInTheirOwnBars(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a activity
		time.Sleep(step + step/2 - time.Since(start)%step)
		a.record(&pass)
		a.record(&weir.Event{Key: "alice"})
		time.Sleep(step)
		a.record(&weir.Event{Key: "bob", Shadow: true})
		time.Sleep(3 * step)
		a.record(&pass)

		var want [steps][results]uint32
		want[steps-5], want[steps-4], want[steps-1] = [results]uint32{1, 1, 0}, [results]uint32{0, 0, 1}, [results]uint32{1, 0, 0}
		if got := a.chart(); got != want {
			t.Errorf("the chart ends with %v", got[steps-6:])
		}
		time.Sleep((steps - 1) * step)
		if got := a.chart(); got != [steps][results]uint32{{1, 0, 0}} || a.awake.Load() {
			t.Errorf("ten minutes on, the chart is %v, and the timer set: %v", got, a.awake.Load())
		}
	})
}

func TestOffendersStayFiveMinutesAndLeaveWithinTen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a activity
		for i := range 7 { // at different points of a sketch's life
			key := strconv.Itoa(i)
			a.record(&weir.Event{Key: key})
			time.Sleep(5 * time.Minute)
			if a.chart(); len(a.offenders()) != 1 || a.offenders()[0].Key != key {
				t.Errorf("after five minutes: %v, want only %s", a.offenders(), key)
			}
			time.Sleep(5*time.Minute + 47*time.Second)
		}
		if a.chart(); len(a.offenders()) != 0 {
			t.Errorf("after ten minutes: %v", a.offenders())
		}
	})
}

func TestNoDecisionIsLostBetweenSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			a  activity
			wg sync.WaitGroup
		)
		time.Sleep(step - time.Since(start)%step)
		for range 8 {
			wg.Go(func() {
				for range 100 {
					for range 20 {
						a.record(&weir.Event{Key: "alice"})
					}
					a.chart()
					time.Sleep(step) // wakes together with the timer
				}
			})
		}
		wg.Wait()
		var total uint32
		for _, bar := range a.chart() {
			total += bar[denied]
		}
		if total != 16000 {
			t.Errorf("%d denials, want 16000", total)
		}
	})
}

func heap() uint64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return m.HeapAlloc
}

func TestAThousandFloodedRulesStaySmall(t *testing.T) {
	before, board := heap(), New()
	for rule := range 1000 {
		observe := board.Observer(strconv.Itoa(rule))
		for key := range 300 {
			observe(weir.Event{Key: "192.0.2." + strconv.Itoa(key)})
		}
	}
	if grown := int64(heap() - before); grown > 10<<20 {
		t.Errorf("they take %d bytes", grown)
	}
	runtime.KeepAlive(board)
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	observe := New().Observer("api")
	if n := testing.AllocsPerRun(1000, func() { observe(pass); observe(weir.Event{Key: "alice"}) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkFlood(b *testing.B) {
	for _, n := range []int{1, 100_000} {
		b.Run(strconv.Itoa(n)+" keys", func(b *testing.B) {
			observe, keys := New().Observer("api"), make([]string, n)
			for i := range keys {
				keys[i] = strconv.Itoa(i)
			}
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for i := 0; pb.Next(); i++ {
					observe(weir.Event{Key: keys[i%n]})
				}
			})
		})
	}
}
