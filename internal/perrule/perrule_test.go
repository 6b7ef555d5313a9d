package perrule

import (
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestStateGoesOnlyAfterItsHandlesAndTheGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Set[int]
		kept := s.Hold("kept")
		*s.Hold("returns").State = 7
		for i := range 100 {
			s.Hold(strconv.Itoa(i))
		}
		after := func(d time.Duration) int {
			runtime.GC()
			time.Sleep(d)
			return len(s.All())
		}
		after(time.Second)
		if n := after(Grace - time.Second); n != 102 {
			t.Fatalf("%d states within the grace, want 102", n)
		}
		returned := s.Hold("returns")
		if n := after(time.Hour); n != 2 {
			t.Errorf("%d states after the grace, want 2", n)
		}
		if *returned.State != 7 || s.Hold("kept").State != kept.State {
			t.Error("a name lost its state")
		}
		runtime.KeepAlive([]any{kept, returned})
	})
}
