package promlimit

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir"
)

var (
	decisionsDesc = prometheus.NewDesc("weir_decisions_total",
		"Decisions by each rule's own verdict: allowed, denied or shadow_denied.",
		[]string{"rule", "result"}, nil)
	usageDesc = prometheus.NewDesc("weir_usage_ratio",
		"Share of its limit that a key had used once a request passed, rounded up to a whole percent.",
		[]string{"rule"}, nil)
)

// usageBuckets are in percent. Above 99, a key has next to nothing left.
var usageBuckets = []int{25, 50, 75, 90, 99, 100}

// tally counts each of a rule's decisions in exactly one cell. The counter and
// the histogram, its sum included, are derived from the cells at each scrape.
type tally struct {
	passed       [101]atomic.Uint64 // by percent of the limit used
	unmeasured   atomic.Uint64      // allowed, but unlimited or stopped by another rule
	denied       atomic.Uint64
	shadowDenied atomic.Uint64
}

func (t *tally) cell(e *weir.Event) *atomic.Uint64 {
	switch d := &e.Decision; {
	case !d.Allowed && e.Shadow:
		return &t.shadowDenied
	case !d.Allowed:
		return &t.denied
	case !e.Charged || d.Limit <= 0 || d.Limit == math.MaxInt64:
		return &t.unmeasured
	default:
		percent := ((d.Limit-d.Remaining)*100 + d.Limit - 1) / d.Limit
		return &t.passed[min(max(percent, 0), 100)]
	}
}

func (t *tally) collect(ch chan<- prometheus.Metric, rule string) {
	var passed, percents uint64
	buckets := make(map[float64]uint64, len(usageBuckets))
	for percent := range t.passed {
		n := t.passed[percent].Load()
		passed, percents = passed+n, percents+n*uint64(percent)
		if slices.Contains(usageBuckets, percent) {
			buckets[float64(percent)/100] = passed
		}
	}
	ch <- prometheus.MustNewConstHistogram(usageDesc, passed, float64(percents)/100, buckets, rule)
	count := func(result string, n uint64) {
		ch <- prometheus.MustNewConstMetric(decisionsDesc, prometheus.CounterValue, float64(n), rule, result)
	}
	count("allowed", passed+t.unmeasured.Load())
	count("denied", t.denied.Load())
	count("shadow_denied", t.shadowDenied.Load())
}
