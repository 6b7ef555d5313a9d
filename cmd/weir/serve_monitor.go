package main

import (
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/weir/weir"
	"github.com/weir/weir/dashboard"
	"github.com/weir/weir/promlimit"
	"github.com/weir/weir/sloglimit"
)

type logFlags struct{ format, level string }

func (f *logFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.format, "log-format", "text", "`format` of the log on standard error: text or json")
	cmd.Flags().StringVar(&f.level, "log-level", "info", "least `level` to log: debug, info, warn or error")
	completeWith(cmd, "log-format", "text", "json")
	completeWith(cmd, "log-level", "debug", "info", "warn", "error")
}

func (f *logFlags) json() bool { return strings.EqualFold(f.format, "json") }

func (f *logFlags) logger(w io.Writer) (*slog.Logger, error) {
	var level slog.Level
	switch err := level.UnmarshalText([]byte(f.level)); {
	case err != nil:
		return nil, usagef("--log-level: use debug, info, warn or error")
	case f.json():
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level})), nil
	case strings.EqualFold(f.format, "text"):
		return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level})), nil
	default:
		return nil, usagef("--log-format: use text or json")
	}
}

// monitor is all that watches a server's decisions.
type monitor struct {
	registry *prometheus.Registry
	metrics  *promlimit.Metrics
	denials  *sloglimit.Log
	board    *dashboard.Dashboard
}

func newMonitor(logger *slog.Logger) *monitor {
	m := &monitor{prometheus.NewRegistry(), promlimit.New(), sloglimit.New(logger), dashboard.New(dashboard.WithLogger(logger))}
	m.registry.MustRegister(m.metrics, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *monitor) observer(rule string) func(weir.Event) {
	count, log, chart := m.metrics.Observer(rule), m.denials.Observer(rule), m.board.Observer(rule)
	return func(e weir.Event) {
		count(e)
		log(e)
		chart(e)
	}
}

func (m *monitor) routes(who dashboard.Access, example string, sources []dashboard.Source) *http.ServeMux {
	m.board.SetExample(example)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.Handle("/", m.board.Handler(who, sources...))
	return mux
}
