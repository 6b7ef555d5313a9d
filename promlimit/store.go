package promlimit

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/health"
	"github.com/weir/weir/redisstore"
)

var storeSeries = []struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(health.Store) int64
}{
	{
		prometheus.NewDesc("weir_store_degraded", "1 while Redis is out of reach, otherwise 0.", nil, nil),
		prometheus.GaugeValue, func(s health.Store) int64 {
			if s.Down {
				return 1
			}
			return 0
		},
	},
	{
		prometheus.NewDesc("weir_store_errors_total", "Round trips to Redis that failed, and calls refused for overload.", nil, nil),
		prometheus.CounterValue, func(s health.Store) int64 { return s.Errors },
	},
	{
		prometheus.NewDesc("weir_keys", "Keys held in this process's memory.", nil, nil),
		prometheus.GaugeValue, func(s health.Store) int64 { return s.Keys },
	},
	{
		prometheus.NewDesc("weir_keys_bytes", "Memory that those keys take.", nil, nil),
		prometheus.GaugeValue, func(s health.Store) int64 { return s.Bytes },
	},
	{
		prometheus.NewDesc("weir_evictions_total", "Keys dropped with some use, for want of memory.", nil, nil),
		prometheus.CounterValue, func(s health.Store) int64 { return s.Evictions },
	},
	{
		prometheus.NewDesc("weir_overflows_total", "Decisions made on a shared bucket, because no key could be dropped.", nil, nil),
		prometheus.CounterValue, func(s health.Store) int64 { return s.Overflows },
	},
}

// WatchStore adds a store's keys, evictions, errors and outages to the metrics.
// Several stores are summed, each once however often it is given.
func (m *Metrics) WatchStore(store weir.Store) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.stores, store) {
		m.stores = append(m.stores, store)
	}
}

// ObserveBatch records the size and time of a round trip to Redis. Give it to
// [redisstore.WithObserver].
func (m *Metrics) ObserveBatch(b redisstore.Batch) {
	m.batchSize.Observe(float64(b.Size))
	m.batchTime.Observe(b.Took.Seconds())
}

func (m *Metrics) collectStores(ch chan<- prometheus.Metric) {
	m.mu.Lock()
	stores := m.stores
	m.mu.Unlock()
	if len(stores) == 0 {
		return
	}
	sum := health.Of(stores)
	for _, s := range storeSeries {
		ch <- prometheus.MustNewConstMetric(s.desc, s.kind, float64(s.value(sum)))
	}
}
