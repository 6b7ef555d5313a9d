package envoy

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/door"
)

type result int

const (
	allowed result = iota
	denied
	shadowDenied
)

var resultNames = [...]string{allowed: "allowed", denied: "denied", shadowDenied: "shadow_denied"}

func resultOf(over, shadow bool) result {
	switch {
	case !over:
		return allowed
	case shadow:
		return shadowDenied
	default:
		return denied
	}
}

type counters [len(resultNames)]prometheus.Counter

// metrics holds the series that only this door has. Those by rule come from
// Options.Observer.
type metrics struct {
	requests, descriptors        *prometheus.CounterVec
	duration                     prometheus.Histogram
	decided                      counters
	unknown, invalid, unanswered prometheus.Counter
	values                       map[string]*valueSeries // by rule, across reloads
}

func newMetrics() *metrics {
	m := &metrics{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_envoy_requests_total",
			Help: "Requests in Envoy's rate limit protocol, over gRPC and JSON.",
		}, []string{"result"}),
		descriptors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_envoy_descriptor_decisions_total",
			Help: "Decisions by descriptor value, for rules with detailed_metric or value_to_metric.",
		}, []string{"rule", "descriptor", "result"}),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "weir_envoy_request_duration_seconds",
			Help:    "Time taken to decide a request in Envoy's rate limit protocol.",
			Buckets: []float64{.0001, .0005, .001, .002, .005, .01, .02, .05, .1, .25},
		}),
	}
	for r, name := range resultNames {
		m.decided[r] = m.requests.WithLabelValues(name)
	}
	m.unknown = m.requests.WithLabelValues("unknown_domain")
	m.invalid = m.requests.WithLabelValues("invalid")
	m.unanswered = m.requests.WithLabelValues("error")
	return m
}

// Describe implements [prometheus.Collector].
func (s *Service) Describe(ch chan<- *prometheus.Desc) {
	s.metrics.requests.Describe(ch)
	s.metrics.descriptors.Describe(ch)
	s.metrics.duration.Describe(ch)
}

// Collect implements [prometheus.Collector].
func (s *Service) Collect(ch chan<- prometheus.Metric) {
	s.metrics.requests.Collect(ch)
	s.metrics.descriptors.Collect(ch)
	s.metrics.duration.Collect(ch)
}

func (m *metrics) answered(over, shadow bool, took time.Duration) {
	m.decided[resultOf(over, shadow)].Inc()
	m.duration.Observe(took.Seconds())
}

// failed counts err and returns it.
func (m *metrics) failed(err error) error {
	if _, ok := errors.AsType[*door.RequestError](err); ok {
		m.invalid.Inc()
	} else {
		m.unanswered.Inc()
	}
	return err
}

// track gives series to the rules that ask for them, and drops those of rules
// that no longer do.
func (m *metrics) track(rules []*rule) {
	before := m.values
	m.values = map[string]*valueSeries{}
	for _, r := range rules {
		if slices.ContainsFunc(r.path, func(s step) bool { return s.labelled && s.open() }) {
			if r.values = before[r.name]; r.values == nil {
				r.values = &valueSeries{vec: m.descriptors, rule: r.name, seen: map[string]*counters{}}
			}
			m.values[r.name] = r.values
			delete(before, r.name)
		}
	}
	for name := range before {
		m.descriptors.DeletePartialMatch(prometheus.Labels{"rule": name})
	}
}

// maxValues is how many of a rule's descriptors get series of their own.
const maxValues = 100

// valueSeries counts one rule's decisions by descriptor value.
type valueSeries struct {
	vec  *prometheus.CounterVec
	rule string
	mu   sync.Mutex
	seen map[string]*counters
}

func (v *valueSeries) count(path []step, parts []string, r result) {
	var b strings.Builder
	for i, s := range path {
		if s.labelled {
			s.value = door.ValueKey(parts[2*i+1]) // which keeps a label short
		}
		b.WriteString("." + s.String())
	}
	label := b.String()[1:]

	v.mu.Lock()
	defer v.mu.Unlock()
	if v.seen[label] == nil && len(v.seen) >= maxValues {
		label = "(other)"
	}
	c := v.seen[label]
	if c == nil {
		c = new(counters)
		v.seen[label] = c
	}
	if c[r] == nil {
		c[r] = v.vec.WithLabelValues(v.rule, label, resultNames[r])
	}
	c[r].Inc()
}
