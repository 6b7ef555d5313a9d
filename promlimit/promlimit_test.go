package promlimit_test

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/weirtest"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/promlimit"
)

func scrape(t *testing.T, m *promlimit.Metrics) string {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(m)
	w := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	if w.Code != http.StatusOK {
		t.Errorf("scrape failed: %s", w.Body)
	}
	return w.Body.String()
}

func expect(t *testing.T, m *promlimit.Metrics, lines ...string) {
	t.Helper()
	got := scrape(t, m)
	for _, line := range lines {
		if !strings.Contains(got, "\n"+line+"\n") {
			t.Fatalf("no %s in:\n%s", line, got)
		}
	}
}

func limiter(t testing.TB, m *promlimit.Metrics, name string, limit weir.Limit, opts ...weir.Option) *weir.Limiter {
	t.Helper()
	l, err := weir.New(name, limit, append(opts, weir.WithObserver(m.Observer(name)))...)
	if err != nil {
		t.Fatal(err)
	}
	m.WatchStore(l.Store())
	return l
}

func allow(t testing.TB, checks ...weir.Check) {
	if _, err := weir.AllowAll(t.Context(), checks); err != nil {
		t.Error(err)
	}
}

func perYear(n int64) weir.Limit {
	return weir.Limit{Algorithm: weir.SlidingLog, Count: n, Per: weir.MaxPeriod}
}

func TestCountsAreTrueAfterConcurrentLoad(t *testing.T) {
	m := promlimit.New()
	strict, trial := limiter(t, m, "strict", perYear(100)), limiter(t, m, "trial", perYear(30))
	loose := limiter(t, m, "loose", perYear(1000))
	var wg sync.WaitGroup
	for range 32 {
		wg.Go(func() {
			for i := range 500 {
				key := strconv.Itoa(i % 10)
				allow(t, weir.Check{Limiter: strict, Key: key}, weir.Check{Limiter: loose, Key: key},
					weir.Check{Limiter: trial, Key: key, Shadow: true})
			}
			scrape(t, m)
		})
	}
	wg.Wait()
	expect(t, m,
		`weir_decisions_total{result="allowed",rule="strict"} 1000`,
		`weir_decisions_total{result="denied",rule="strict"} 15000`,
		`weir_decisions_total{result="allowed",rule="loose"} 16000`,
		`weir_decisions_total{result="allowed",rule="trial"} 300`,
		`weir_decisions_total{result="denied",rule="trial"} 0`,
		`weir_decisions_total{result="shadow_denied",rule="trial"} 15700`,
		`weir_usage_ratio_bucket{rule="strict",le="0.25"} 250`,
		`weir_usage_ratio_bucket{rule="strict",le="0.99"} 990`,
		`weir_usage_ratio_sum{rule="strict"} 505`,
		`weir_usage_ratio_count{rule="loose"} 1000`,
		`weir_keys 30`)
}

func TestUsageAtTheExtremes(t *testing.T) {
	m := promlimit.New()
	huge := limiter(t, m, "huge", perYear(weir.MaxCount))
	allow(t, weir.Check{Limiter: huge, Key: "a"})
	allow(t, weir.Check{Limiter: huge, Key: "b", Cost: weir.MaxCount})
	allow(t, weir.Check{Limiter: limiter(t, m, "free", weir.Limit{Unlimited: true})})
	allow(t, weir.Check{Limiter: limiter(t, m, "bad\xff", perYear(0)), Free: true})
	expect(t, m,
		`weir_usage_ratio_sum{rule="huge"} 1.01`,
		`weir_decisions_total{result="allowed",rule="free"} 1`,
		`weir_usage_ratio_count{rule="free"} 0`,
		"weir_usage_ratio_count{rule=\"bad\uFFFD\"} 0")
}

func TestSeriesDoNotGrowWithKeys(t *testing.T) {
	m := promlimit.New()
	l := limiter(t, m, "api", weir.Limit{Count: 2, Per: time.Hour}, weir.WithStore(weir.NewMemoryStore(256<<10)))
	before := strings.Count(scrape(t, m), "\n")
	for i := range 30_000 {
		allow(t, weir.Check{Limiter: l, Key: strconv.Itoa(i)})
	}
	got := scrape(t, m)
	if after, own := strings.Count(got, "\n"), strings.Count(got, `rule="api"`); after != before || own != 12 {
		t.Errorf("%d lines became %d, of which %d are the rule's", before, after, own)
	}
	stats := l.Store().(*weir.MemoryStore).Stats()
	if stats.Evictions == 0 || strings.Contains(got, "weir_decision_duration_seconds_count 0\n") {
		t.Error("nothing was evicted, or nothing timed")
	}
	expect(t, m, "weir_evictions_total "+strconv.FormatInt(stats.Evictions, 10))
}

func TestCountsSurviveReloadsAndRemovedRulesLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := promlimit.New()
		path := weirtest.File(t, "weir.yaml", "rules: [{name: kept, limit: 0/s}]")
		p, err := policy.Load(path, policy.WithObserver(m.Observer), policy.WithLogger(slog.New(slog.DiscardHandler)))
		if err != nil {
			t.Fatal(err)
		}
		for i := range 50 {
			text := "rules: [{name: kept, limit: 0/s}, {name: passing" + strconv.Itoa(i) + ", limit: 1/s}]"
			if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), p.Reload()); err != nil {
				t.Fatal(err)
			}
			allow(t, p.Rules()[0].Check("192.0.2.1", ""))
			allow(t, p.Rules()[1].Check("192.0.2.1", ""))
		}
		for range 2 {
			runtime.GC()
			time.Sleep(10 * time.Minute)
			scrape(t, m)
		}
		if n := strings.Count(scrape(t, m), "weir_usage_ratio_count"); n != 2 {
			t.Errorf("%d rules have series, want 2", n)
		}
		allow(t, p.Rule("kept").Check("192.0.2.1", ""))
		expect(t, m, `weir_decisions_total{result="denied",rule="kept"} 51`)
	})
}

func TestOneSourcesReloadDoesNotHideAnothersFailure(t *testing.T) {
	m := promlimit.New()
	policy, envoy := m.ReloadObserver("policy"), m.ReloadObserver("envoy")
	expect(t, m, `weir_last_reload_successful{source="policy"} 1`)
	policy(errors.New("bad"))
	envoy(nil)
	expect(t, m,
		`weir_last_reload_successful{source="policy"} 0`,
		`weir_reloads_total{result="failure",source="policy"} 1`,
		`weir_reloads_total{result="success",source="envoy"} 1`)
	policy(nil)
	expect(t, m, `weir_last_reload_successful{source="policy"} 1`)
}

func TestADecisionDoesNotAllocate(t *testing.T) {
	m := promlimit.New()
	for _, count := range []int64{1, 1e9} {
		l := limiter(t, m, "api", weir.Limit{Count: count, Per: time.Hour})
		// Enough in each run that some are timed.
		if n := testing.AllocsPerRun(10, func() {
			for range 2000 {
				_, _ = l.Allow(t.Context(), "alice")
			}
		}); n != 0 {
			t.Errorf("%v allocations under a limit of %d", n, count)
		}
	}
}

// The difference between the two is what metrics add to a decision.
func BenchmarkAllow(b *testing.B) {
	for _, name := range []string{"bare", "observed"} {
		b.Run(name, func(b *testing.B) {
			var opts []weir.Option
			if name == "observed" {
				opts = append(opts, weir.WithObserver(promlimit.New().Observer(name)))
			}
			l, err := weir.New(name, weir.Limit{Count: 1e9, Per: time.Hour}, opts...)
			if err != nil {
				b.Fatal(err)
			}
			ctx := b.Context()
			for b.Loop() {
				_, _ = l.Allow(ctx, "alice")
			}
		})
	}
}
