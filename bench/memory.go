package main

import (
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/promlimit"
)

var tenThousand = sync.OnceValue(func() traffic { return uniform(10_000, user) })

func inMemory(name string, cores int, allowed bool, t func() traffic, makers ...maker) row {
	r := row{name: name + ", " + plural(cores, "core"), unit: nanoseconds, target: 2}
	for _, m := range makers {
		r.contestants = append(r.contestants, contestant{m.name, func() (res result) {
			within(func(b *bed) {
				decide := m.make(b, quota(allowed))
				res = t().timed(cores, allowed, func() decider { return decide })
			})
			return res
		}})
	}
	return r
}

var bucketMakers = []maker{weirWith(weir.TokenBucket), sethvargo, xTimeRate, throttledGCRA, ululeMemory}

func memoryRows(*bed) (rows []row) {
	for _, c := range []struct {
		name    string
		traffic func() traffic
	}{
		{"one hot key", func() traffic { return uniform(1, user) }},
		{"10,000 keys", tenThousand},
		{"10,000 keys of 40 bytes", func() traffic { return uniform(10_000, token) }},
		{"1 million keys, uniform", func() traffic { return uniform(1_000_000, user) }},
		{"1 million keys, Zipf", func() traffic { return zipf(1_000_000) }},
		{"all-new keys", func() traffic { return traffic{sequence: spell(1_000_000, user), once: true} }},
	} {
		t := sync.OnceValue(c.traffic)
		rows = append(rows, inMemory(c.name, 1, true, t, bucketMakers...), inMemory(c.name, 2, true, t, bucketMakers...))
	}
	return rows
}

func algorithmRows(*bed) []row {
	observed := inMemory("with promlimit", 1, true, tenThousand,
		weirWith(weir.TokenBucket, weir.WithObserver(promlimit.New().Observer("api"))), maker{"Weir without", bucketMakers[0].make})
	floor := inMemory("beside a bare reading of the clock", 1, true, tenThousand, bucketMakers[0], maker{"time.Since", func(*bed, int) decider {
		start := time.Now()
		return func(string) bool { return time.Since(start) >= 0 }
	}})
	observed.target, floor.target = 0, 0
	return []row{
		inMemory("fixed window", 1, true, tenThousand, weirWith(weir.FixedWindow), ululeMemory, httprateCounter),
		inMemory("sliding window", 1, true, tenThousand, weirWith(weir.SlidingWindow), ululeMemory, httprateCounter),
		inMemory("sliding log", 1, true, tenThousand, weirWith(weir.SlidingLog), ululeMemory, httprateCounter),
		inMemory("three limits", 1, true, tenThousand, weirThree(), sethvargo.three(), xTimeRate.three(), ululeMemory.three(), httprateCounter.three()),
		inMemory("denials", 1, false, tenThousand, append(bucketMakers, httprateCounter)...),
		observed,
		floor,
	}
}

func heapInUse() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func heapRows(*bed) []row {
	const keys = 1_000_000
	r := row{name: "a bucket, at 1 million keys", unit: byteCount, atMost: 44}
	for _, m := range []maker{bucketMakers[0], throttledGCRA, httprateCounter} {
		r.contestants = append(r.contestants, contestant{m.name, func() result {
			before, decide := heapInUse(), m.make(nil, plenty)
			for i := range keys {
				decide(strings.Clone(user(i)))
			}
			defer runtime.KeepAlive(decide)
			return result{value: (heapInUse() - before) / keys}
		}})
	}
	return []row{r}
}
