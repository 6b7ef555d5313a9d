package testbed

import (
	"sync/atomic"
	"time"
)

// Epoch is where a Clock starts: a Monday's midnight, UTC.
var Epoch = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// Clock stands still until it is moved. The zero value is ready, and it is safe
// for concurrent use.
type Clock struct{ passed atomic.Int64 }

// Now is the function to give to weir.WithClock.
func (c *Clock) Now() time.Time { return Epoch.Add(time.Duration(c.passed.Load())) }

// Add moves the clock by d, which may be negative.
func (c *Clock) Add(d time.Duration) { c.passed.Add(int64(d)) }

// Set moves the clock to t.
func (c *Clock) Set(t time.Time) { c.passed.Store(int64(t.Sub(Epoch))) }
