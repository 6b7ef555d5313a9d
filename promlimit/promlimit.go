// Package promlimit exports Prometheus metrics about Weir's limiters.
//
//	metrics := promlimit.New()
//	prometheus.MustRegister(metrics)
//	limiter, err := weir.New("api", limit, weir.WithObserver(metrics.Observer("api")))
//	metrics.WatchStore(limiter.Store())
//
// A rule has 12 series however many keys it sees, and a decision in memory
// costs one atomic addition. docs/monitoring.md lists the metrics.
package promlimit

import (
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/perrule"
)

// Metrics is a [prometheus.Collector] for any number of rules and stores. It is
// safe for concurrent use and needs no closing.
type Metrics struct {
	rules      perrule.Set[tally]
	degraded   prometheus.Counter
	latency    prometheus.Histogram
	batchSize  prometheus.Histogram
	batchTime  prometheus.Histogram
	reloads    *prometheus.CounterVec
	lastReload *prometheus.GaugeVec

	mu     sync.Mutex
	stores []weir.Store
}

// New returns metrics that have yet to be registered.
func New() *Metrics {
	network := []float64{100e-6, 250e-6, 500e-6, .001, .0025, .005, .01, .025, .05, .1, .25, 1}
	return &Metrics{
		degraded: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "weir_degraded_decisions_total",
			Help: "Decisions that were a best effort, because Redis was out of reach or memory was at its cap.",
		}),
		latency: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "weir_decision_duration_seconds",
			Help:    "Time that a decision took. In memory, about one in 256 is timed.",
			Buckets: append([]float64{250e-9, 1e-6, 5e-6, 25e-6}, network...),
		}),
		batchSize: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "weir_store_batch_size",
			Help:    "Operations that shared one round trip to Redis.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 9),
		}),
		batchTime: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "weir_store_duration_seconds",
			Help:    "Time that a round trip to Redis took.",
			Buckets: network,
		}),
		reloads: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_reloads_total",
			Help: "Attempts to reload rules.",
		}, []string{"source", "result"}),
		lastReload: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "weir_last_reload_successful",
			Help: "0 while a failed reload has left older rules in force, otherwise 1.",
		}, []string{"source"}),
	}
}

// Observer returns the function that counts a rule's decisions. Give its result
// to [weir.WithObserver], or the method itself to policy.WithObserver.
//
// Observers of one name share their counts, so these survive a reload. A rule's
// series end some minutes after its last observer has been garbage collected.
func (m *Metrics) Observer(rule string) func(weir.Event) {
	held := m.rules.Hold(label(rule))
	return func(e weir.Event) {
		held.State.cell(&e).Add(1)
		if e.Took != 0 {
			m.latency.Observe(e.Took.Seconds())
		}
		if e.Decision.Degraded {
			m.degraded.Inc()
		}
	}
}

// ReloadObserver returns the function that counts reloads of one source of
// rules, such as "policy", by their error. Give it to policy.OnReload.
func (m *Metrics) ReloadObserver(source string) func(error) {
	source = label(source)
	succeeded, failed := m.reloads.WithLabelValues(source, "success"), m.reloads.WithLabelValues(source, "failure")
	last := m.lastReload.WithLabelValues(source)
	last.Set(1)
	return func(err error) {
		if err != nil {
			failed.Inc()
			last.Set(0)
			return
		}
		succeeded.Inc()
		last.Set(1)
	}
}

// label makes any name a valid label value, since one that is not would fail
// the whole scrape.
func label(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

func (m *Metrics) plain() []prometheus.Collector {
	return []prometheus.Collector{m.degraded, m.latency, m.batchSize, m.batchTime, m.reloads, m.lastReload}
}

// Describe implements [prometheus.Collector].
func (m *Metrics) Describe(ch chan<- *prometheus.Desc) {
	ch <- decisionsDesc
	ch <- usageDesc
	for _, s := range storeSeries {
		ch <- s.desc
	}
	for _, c := range m.plain() {
		c.Describe(ch)
	}
}

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(ch chan<- prometheus.Metric) {
	for rule, t := range m.rules.All() {
		t.collect(ch, rule)
	}
	m.collectStores(ch)
	for _, c := range m.plain() {
		c.Collect(ch)
	}
}
