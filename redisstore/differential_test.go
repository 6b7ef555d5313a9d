package redisstore_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/storetest"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

// play runs one seed's operations and returns all that they answered. store is
// called before each of them.
func play(t *testing.T, seed uint64, stepBack bool, store func() weir.Store) (answers []string) {
	r := rand.New(rand.NewPCG(seed, 0))
	var (
		clock    testbed.Clock
		limits   [3]weir.Limit
		receipts [len(limits)][]string
	)
	for i := range limits {
		limits[i] = storetest.RandomLimit(r, weir.Algorithm(r.IntN(5)))
		if l := &limits[i]; l.Algorithm == weir.FixedWindow && r.IntN(3) == 0 {
			l.Per, l.Calendar = 0, weir.Calendar(1+r.IntN(3))
		}
	}
	say := func(what string, values ...any) { answers = append(answers, fmt.Sprintf("%s %+v", what, values)) }
	for range 80 {
		s := store()
		limiter := func(i int) *weir.Limiter {
			return newLimiter(t, fmt.Sprint(seed, "-", i), limits[i], s, weir.WithClock(clock.Now))
		}
		cost := func(i int) int64 { return max(limits[i].Count, limits[i].Burst)/storetest.UpTo(r, 9) + r.Int64N(2) }
		i, key := r.IntN(len(limits)), fmt.Sprint(r.IntN(2))
		step := time.Duration(storetest.UpTo(r, max(limits[i].Per, time.Second).Microseconds())) * time.Microsecond
		switch choice := r.IntN(20); {
		case choice < 9:
			checks, which := make([]weir.Check, 1+r.IntN(3)), []int{}
			for j := range checks {
				i := r.IntN(len(limits))
				which = append(which, i)
				checks[j] = weir.Check{
					Limiter: limiter(i), Key: fmt.Sprint(r.IntN(2)), Cost: cost(i),
					Free: r.IntN(15) == 0, Shadow: r.IntN(8) == 0, Reserve: r.IntN(3) == 0, Incurred: r.IntN(10) == 0,
				}
			}
			d, err := weir.AllowAll(t.Context(), checks)
			say("all", d, err)
			for j, c := range checks {
				if say("check", c.Limiter.Limit().Algorithm, c.Cost, c.Decision, c.Receipt.IsZero()); !c.Receipt.IsZero() {
					receipts[which[j]] = append(receipts[which[j]], c.Receipt.String())
				}
			}
		case choice < 12 && len(receipts[i]) > 0:
			receipt, err := limiter(i).ParseReceipt(receipts[i][len(receipts[i])-1-r.IntN(min(len(receipts[i]), 3))])
			check(t, err)
			var open bool
			if choice == 9 {
				open, err = receipt.Renew(t.Context())
			} else {
				open, err = receipt.Settle(t.Context(), receipt.Cost()*r.Int64N(4)/2)
			}
			say("receipt", open, err)
		case choice == 12:
			d, err := limiter(i).Refund(t.Context(), key, cost(i))
			say("refund", d, err)
		case choice == 13 && r.IntN(3) == 0:
			say("reset", limiter(i).Reset(t.Context(), key))
		case choice == 14:
			limits[i].Count = min(limits[i].Count*r.Int64N(5)/2+r.Int64N(2), weir.MaxCount)
		case choice == 15 && stepBack:
			clock.Add(-step * time.Duration(1+r.IntN(3)))
		case choice == 16:
			d, err := limiter(i).Peek(t.Context(), key)
			say("peek", limits[i].Algorithm, d, err)
		case !stepBack:
			clock.Add(step)
		default:
			// Memory drops keys that have long been unused, by the injected
			// clock, and so forgets how far their time had come. Redis does
			// that by its own.
			clock.Add(min(step, 20*time.Millisecond))
		}
	}
	return answers
}

func TestAgreesWithMemory(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	for seed := range uint64(200) {
		stepBack, memory, shared := seed%4 == 0, weir.NewMemoryStore(0), redisstore.New(client, patient)
		want := play(t, seed, stepBack, func() weir.Store { return memory })
		got := play(t, seed, stepBack, func() weir.Store {
			if stepBack { // a remembered denial does not move the key's time on
				return redisstore.New(client, patient)
			}
			return shared
		})
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("seed %d, answer %d:\n redis: %s\nmemory: %s", seed, i, got[i], want[i])
			}
		}
	}
}
