package weir_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir"
)

// frozen keeps the examples' output steady.
var frozen = weir.WithClock(func() time.Time { return time.Unix(0, 0) })

func Example() {
	perUser, err := weir.New("per-user", weir.Limit{Count: 2, Per: time.Second}, frozen)
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		d, _ := perUser.Allow(context.Background(), "alice")
		fmt.Println(d.Allowed, d.Remaining, d.RetryAfter)
	}
	// Output:
	// true 1 0s
	// true 0 0s
	// false 0 500ms
}

func ExampleAllowAll() {
	perUser, _ := weir.New("per-user", weir.Limit{Count: 1, Per: time.Second}, frozen)
	global, _ := weir.New("global", weir.Limit{Count: 100, Per: time.Second}, frozen)
	for range 2 {
		checks := []weir.Check{{Limiter: perUser, Key: "alice"}, {Limiter: global}}
		d, _ := weir.AllowAll(context.Background(), checks)
		fmt.Println(d.Allowed, "and the global limit has", checks[1].Decision.Remaining)
	}
	// Output:
	// true and the global limit has 99
	// false and the global limit has 99
}

func ExampleLimiter_Reserve() {
	ctx := context.Background()
	tokens, _ := weir.New("model-tokens", weir.Limit{Count: 10_000, Per: time.Hour}, frozen)
	d, receipt, _ := tokens.Reserve(ctx, "alice", 1000)
	fmt.Println(d.Remaining)

	_, _ = receipt.Settle(ctx, 4000) // what the work turned out to cost
	d, _ = tokens.Peek(ctx, "alice")
	fmt.Println(d.Remaining)
	// Output:
	// 9000
	// 6000
}

func ExampleLimiter_With() {
	ctx := context.Background()
	free, _ := weir.New("api", weir.Limit{Count: 100, Per: time.Minute}, frozen)
	pro, _ := free.With(weir.Limit{Count: 1000, Per: time.Minute})
	_, _ = free.AllowN(ctx, "alice", 100)
	d, _ := pro.Allow(ctx, "alice") // after upgrading, what was used stays used
	fmt.Println(d.Remaining)
	// Output: 899
}

func ExampleLimiter_Wait() {
	outbound, _ := weir.New("outbound", weir.Limit{Count: 1, Per: time.Hour})
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	fmt.Println(outbound.Wait(ctx, "partner") == nil)
	fmt.Println(outbound.Wait(ctx, "partner") == nil) // fails at once: the deadline is too near
	// Output:
	// true
	// false
}

func ExampleWithObserver() {
	l, _ := weir.New("api", weir.Limit{Count: 1, Per: time.Second}, frozen, weir.WithObserver(func(e weir.Event) {
		if !e.Decision.Allowed {
			fmt.Println(e.Name, "denied", e.Key)
		}
	}))
	for range 2 {
		_, _ = l.Allow(context.Background(), "alice")
	}
	// Output: api denied alice
}
