// Package clock tells the time for limiters that were given no clock.
package clock

import (
	"sync/atomic"
	"time"
)

// time.Now reads two clocks, which would be half the cost of a decision. So
// only the monotonic one is read, and compared with the wall clock once a
// second in case that was set.
var (
	start     = time.Now()
	origin    atomic.Int64 // the wall time of start, in microseconds
	nextCheck atomic.Int64
)

func init() { origin.Store(start.UnixMicro()) }

// Elapsed is the monotonic time since the program started.
func Elapsed() time.Duration { return time.Since(start) }

// Now is the time in microseconds since the Unix epoch.
func Now() int64 {
	elapsed := time.Since(start)
	if int64(elapsed) > nextCheck.Load() {
		followWall(elapsed)
	}
	return origin.Load() + elapsed.Microseconds()
}

func followWall(elapsed time.Duration) {
	nextCheck.Store(int64(elapsed + time.Second))
	now := time.Now()
	wall := now.UnixMicro() - now.Sub(start).Microseconds()
	if step := time.Duration(wall-origin.Load()) * time.Microsecond; step.Abs() > time.Second {
		origin.Store(wall)
	}
}
