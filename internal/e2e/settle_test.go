package e2e

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/weirtest"
)

// pair returns two instances that share the store, which in memory are one.
func pair(t *testing.T, store, policy string) (a, b *weirtest.Server) {
	if a = weirtest.Serve(t, config(t, policy), store, patient); store == "--store=memory" {
		return a, a
	}
	return a, weirtest.Serve(t, config(t, policy), store, patient)
}

func TestReserveHereAndSettleThere(t *testing.T) {
	onBothStores(t, func(t *testing.T, store string) {
		a, b := pair(t, store, `rules: [{name: tokens, api_only: true, key: "header:X-Key", limit: 10000/day, algorithm: sliding_log}]`)
		for _, actual := range []int64{4000, 200, 0} {
			key := fmt.Sprint("user", actual)
			reserved := call(t, a, "/v1/check", `{"rule":"tokens","key":"`+key+`","cost":1000,"reserve":true}`, 200)
			for try, s := range []*weirtest.Server{b, b, a} {
				settled := call(t, s, "/v1/settle", fmt.Sprintf(`{"receipt":%q,"actual":%d}`, reserved.Receipt, actual), 200).Settled
				if left := remaining(t, a, "tokens", key); settled != (try == 0) || reserved.Remaining != 9000 || left != 10000-actual {
					t.Errorf("actual %d, try %d: settled %t, and %d remain", actual, try, settled, left)
				}
			}
		}
	})
}

func TestLeaseByAPI(t *testing.T) {
	onBothStores(t, func(t *testing.T, store string) {
		a, b := pair(t, store, `rules: [{name: jobs, api_only: true, algorithm: concurrency, limit: 1/10m}]`)
		const ask = `{"rule":"jobs","key":"alice"}`
		receipt := fmt.Sprintf(`{"receipt":%q}`, call(t, a, "/v1/check", ask, 200).Receipt)
		call(t, b, "/v1/check", ask, 429)
		if !call(t, b, "/v1/renew", receipt, 200).Renewed || !call(t, b, "/v1/settle", receipt, 200).Settled {
			t.Error("an open lease could not be renewed and released")
		}
		if call(t, a, "/v1/renew", receipt, 200).Renewed {
			t.Error("a released lease was renewed")
		}
		call(t, a, "/v1/check", ask, 200)
	})
}

func TestProxyCountsOnlyFailedLogins(t *testing.T) {
	onBothStores(t, func(t *testing.T, store string) {
		var guesses atomic.Int64
		app := startApp(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) != "user=alice&password=right" {
				guesses.Add(1)
				w.WriteHeader(http.StatusEarlyHints)
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		s := weirtest.Serve(t, store, patient, "--upstream", app, config(t, `
rules: [{name: login, key: "form:user", limit: 5/15m, algorithm: sliding_log, count_status: [401], lockout: 1h}]`))
		login := func(password string) reply {
			return send(s.URL, "POST /login", "user=alice&password="+password, "Content-Type: application/x-www-form-urlencoded")
		}
		for range 20 {
			login("right").want(t, 200)
		}
		var wg sync.WaitGroup
		for range 200 {
			wg.Go(func() { login("wrong") })
		}
		wg.Wait()
		if locked := login("right").want(t, 429); guesses.Load() != 5 || len(locked.header.Get("Retry-After")) != len("3600") {
			t.Errorf("%d guesses reached the application; then %+v", guesses.Load(), locked)
		}
	})
}
