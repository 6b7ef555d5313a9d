package promlimit_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/promlimit"
	"github.com/weir/weir/redisstore"
)

func TestRedisThroughAnOutage(t *testing.T) {
	m, redis := promlimit.New(), testbed.StartRedis(t)
	store, err := redisstore.Open(redis.URL(), redisstore.WithObserver(m.ObserveBatch),
		redisstore.WithTimeout(testbed.Patience), redisstore.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	check := weir.Check{Limiter: limiter(t, m, "api", perYear(100), weir.WithStore(store)), Key: "alice"}
	m.WatchStore(store) // a second time
	for range 3 {
		allow(t, check)
	}
	expect(t, m, "weir_store_degraded 0", "weir_store_errors_total 0", "weir_keys 1",
		"weir_store_batch_size_sum 3", "weir_store_duration_seconds_count 3", "weir_decision_duration_seconds_count 3")

	redis.Kill()
	allow(t, check)
	allow(t, check)
	expect(t, m, "weir_store_degraded 1", "weir_degraded_decisions_total 2", `weir_decisions_total{result="allowed",rule="api"} 5`)
	if strings.Contains(scrape(t, m), "weir_store_errors_total 0\n") {
		t.Error("no error was counted")
	}

	redis.Restart(t)
	testbed.Eventually(t, "the gauge to clear", func() bool { return strings.Contains(scrape(t, m), "weir_store_degraded 0\n") })
}
