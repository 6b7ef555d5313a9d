// Quickstart sends five requests at one instant to a bucket of three.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir"
)

func main() {
	now := time.Now()
	limiter, err := weir.New("quickstart", weir.Limit{Count: 1, Per: time.Second, Burst: 3},
		weir.WithClock(func() time.Time { return now }))
	if err != nil {
		log.Fatal(err)
	}
	for i := 1; i <= 5; i++ {
		d, err := limiter.Allow(context.Background(), "alice")
		switch {
		case err != nil:
			log.Fatal(err)
		case d.Allowed:
			fmt.Printf("Request %d: allowed\n", i)
		default:
			fmt.Printf("Request %d: REJECTED\n", i)
		}
	}
}
