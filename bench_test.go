package weir_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir"
)

// These are for profiling. The comparison with peers is in bench/.

func benchKeys() (keys [8192]string) {
	for i := range keys {
		keys[i] = "user-" + strconv.Itoa(i)
	}
	return keys
}

func BenchmarkAllow(b *testing.B) {
	for a := range weir.Concurrency {
		b.Run(a.String(), func(b *testing.B) {
			ctx, keys, l := context.Background(), benchKeys(), newLimiter(b, weir.Limit{Algorithm: a, Count: 100_000, Per: weir.MaxPeriod})
			for i := 0; b.Loop(); i++ {
				if d, _ := l.Allow(ctx, keys[i%len(keys)]); !d.Allowed {
					b.Fatal(d)
				}
			}
		})
	}
}

func BenchmarkAllowAll(b *testing.B) {
	limit := weir.Limit{Count: 1000, Per: time.Hour, Burst: weir.MaxCount}
	ctx, keys, user, route, all := context.Background(), benchKeys(), newLimiter(b, limit), newLimiter(b, limit), newLimiter(b, limit)
	for i := 0; b.Loop(); i++ {
		checks := []weir.Check{{Limiter: user, Key: keys[i%len(keys)]}, {Limiter: route, Key: keys[i%8]}, {Limiter: all}}
		if d, _ := weir.AllowAll(ctx, checks); !d.Allowed {
			b.Fatal(d)
		}
	}
}
