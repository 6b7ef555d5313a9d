package httplimit_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

func onRedis(t *testing.T, url string, opts ...redisstore.Option) weir.Option {
	t.Helper()
	store, err := redisstore.Open(url, append(opts, redisstore.WithTimeout(testbed.Patience))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return weir.WithStore(store)
}

func TestInstancesShareLeasesAndFailures(t *testing.T) {
	redis := testbed.StartRedis(t)
	instance := func() func(http.Handler) http.Handler {
		store := onRedis(t, redis.URL())
		return httplimit.Middleware(newLimiter(t, "slots", oneAtATime, store),
			httplimit.And(newLimiter(t, "login", loginLimit, store), httplimit.CountStatus(401)))
	}
	first, second := instance(), instance()

	// A cancelled request must still reach Redis to give its lease back.
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	expect(t, first(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		expect(t, second(login), get("/right"), 429)
		hangUp()
	})), get("/").WithContext(ctx), 200)

	expect(t, second(login), get("/right"), 200, 200, 200, 200)
	expect(t, second(login), get("/wrong"), 401, 401)
	expectHeaders(t, expect(t, first(login), get("/right"), 429), "Retry-After: 3600")
}

func TestAStoreThatCannotDecide(t *testing.T) {
	l := newLimiter(t, "l", hourly(1), onRedis(t, "redis://"+testbed.FreeAddr(t), redisstore.WithFallback(redisstore.Deny)))
	expectHeaders(t, expect(t, httplimit.Middleware(l)(hello), get("/"), 503), "Retry-After: 1", "RateLimit: ")
	expect(t, httplimit.Middleware(l, httplimit.Shadow())(hello), get("/"), 200, 200)
}
