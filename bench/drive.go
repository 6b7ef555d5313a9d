package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// decider makes one decision, and panics on an error or a fallback.
type decider func(key string) (allowed bool)

// spell writes out the keys of a sequence side by side, so that reading one
// costs no more than reading a request that has just arrived.
func spell(n int, name func(i int) string) []string {
	var text strings.Builder
	ends := make([]int, n+1)
	for i := range n {
		text.WriteString(name(i))
		ends[i+1] = text.Len()
	}
	keys, all := make([]string, n), text.String()
	for i := range keys {
		keys[i] = all[ends[i]:ends[i+1]]
	}
	return keys
}

func user(i int) string { return "user-" + strconv.Itoa(i) }

func token(i int) string { return fmt.Sprintf("sk-live-%032x", uint64(i)*0x9e3779b97f4a7c15) }

// traffic is the keys that exist beforehand, and the order they are asked for in.
type traffic struct {
	known, sequence []string
	once            bool // the sequence is not repeated
}

func uniform(keys int, name func(int) string) traffic {
	r := rand.New(rand.NewPCG(1, 2))
	return traffic{known: spell(keys, name), sequence: spell(max(2*keys, 1<<16), func(int) string { return name(r.IntN(keys)) })}
}

func zipf(keys int) traffic {
	r := rand.New(rand.NewPCG(1, 2))
	z, place := rand.NewZipf(r, 1.01, 1, uint64(keys-1)), r.Perm(keys)
	return traffic{known: spell(keys, user), sequence: spell(2*keys, func(int) string { return user(place[z.Uint64()]) })}
}

// drive has callers decide for one turn, each time expecting the given verdict.
// It returns how many decisions they made, and in what time.
func (t traffic) drive(callers int, want bool, length time.Duration, newCaller func() decider) (int, time.Duration) {
	var (
		stop  atomic.Bool
		total atomic.Int64
		wrong atomic.Bool
		wg    sync.WaitGroup
	)
	started := time.Now()
	if !t.once {
		time.AfterFunc(length, func() { stop.Store(true) })
	}
	for c := range callers {
		wg.Go(func() {
			decide, n := newCaller(), 0
			i, end := c*len(t.sequence)/callers, (c+1)*len(t.sequence)/callers
			for ; !stop.Load() && (!t.once || i < end); n++ {
				if decide(t.sequence[i]) != want {
					wrong.Store(true)
				}
				if i++; i == len(t.sequence) && !t.once {
					i = 0
				}
			}
			total.Add(int64(n))
		})
	}
	wg.Wait()
	if wrong.Load() {
		panic("a contestant gave the wrong verdict")
	}
	return int(total.Load()), time.Since(started)
}

// prime makes the known keys known, and if denials are wanted, spent.
func (t traffic) prime(decide decider, want bool) {
	for _, key := range t.known {
		for again := true; again; {
			again = decide(key) && !want
		}
	}
}

// timed is a turn in this process: wall time a decision on so many cores, and
// its allocations if there are any.
func (t traffic) timed(cores int, want bool, newCaller func() decider) result {
	t.prime(newCaller(), want)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	n, took := t.drive(cores, want, *turn, newCaller)
	runtime.ReadMemStats(&after)
	res := result{value: float64(took) / float64(n)}
	if allocs := float64(after.Mallocs-before.Mallocs) / float64(n); allocs >= 0.01 {
		res.note = fmt.Sprintf("%.2g allocs", allocs)
	}
	return res
}
