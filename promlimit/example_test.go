package promlimit_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir/weir"
	"github.com/weir/weir/promlimit"
)

func Example() {
	metrics := promlimit.New()
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics)

	limiter, err := weir.New("api", weir.Limit{Count: 3, Per: time.Hour}, weir.WithObserver(metrics.Observer("api")))
	if err != nil {
		log.Fatal(err)
	}
	metrics.WatchStore(limiter.Store())
	for range 5 {
		if _, err := limiter.Allow(context.Background(), "alice"); err != nil {
			log.Fatal(err)
		}
	}

	scrape := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(scrape.Body.String()) {
		if strings.HasPrefix(line, "weir_decisions_total") || strings.HasPrefix(line, "weir_keys ") {
			fmt.Print(line)
		}
	}
	// Output:
	// weir_decisions_total{result="allowed",rule="api"} 3
	// weir_decisions_total{result="denied",rule="api"} 2
	// weir_decisions_total{result="shadow_denied",rule="api"} 0
	// weir_keys 1
}
