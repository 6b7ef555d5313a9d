package httplimit_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

var oneAtATime = weir.Limit{Algorithm: weir.Concurrency, Count: 1, Per: 30 * time.Second}

func TestLeaseLastsAsLongAsTheHandler(t *testing.T) {
	for _, ending := range []string{"return", "panic", "cancel"} {
		t.Run(ending, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limit := httplimit.Middleware(newLimiter(t, "slots", oneAtATime, weir.WithClock(time.Now)))
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				finish, panicked := make(chan struct{}), make(chan any)
				slow := limit(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
					if <-finish; ending == "panic" {
						panic(ending)
					}
				}))
				go func() { panicked <- sendRecovering(slow, get("/").WithContext(ctx)) }()
				synctest.Wait()

				// Hanging up frees no slot while the work goes on.
				if ending == "cancel" {
					cancel()
				}
				for range 20 {
					expect(t, limit(hello), get("/"), 429)
					time.Sleep(oneAtATime.Per / 2)
				}
				close(finish)
				if got := <-panicked; (got == "panic") != (ending == "panic") {
					t.Errorf("the server saw the panic %v", got)
				}
				expect(t, limit(hello), get("/"), 200, 200)
			})
		})
	}
}

func TestADeniedRequestHoldsNoLease(t *testing.T) {
	slots := newLimiter(t, "slots", oneAtATime)
	h := httplimit.Middleware(slots, httplimit.And(newLimiter(t, "rate", hourly(1))))(hello)
	expect(t, h, get("/"), 200, 429)
	expectRemaining(t, slots, address, 1)
}
