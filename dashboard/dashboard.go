// Package dashboard is a web page that shows whom Weir's limits deny, and lets
// an operator look a key up and reset it. It makes no outside requests.
//
//	board := dashboard.New()
//	rules, err := policy.Load("weir.yaml", policy.WithObserver(board.Observer))
//	mux.Handle("/limits/", board.Handler(dashboard.Token(token), dashboard.Policy(rules)))
//
// The handler also serves the routes that "weir peek" and "weir reset" call.
// Charts and counts are this process's, for the last ten minutes. A key's state
// is the store's, so on Redis a reset holds for every instance.
package dashboard

import (
	"log/slog"
	"net/http"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/perrule"
)

// Dashboard records the recent decisions of any number of rules. It is safe for
// concurrent use and needs no closing.
type Dashboard struct {
	activity perrule.Set[activity]
	example  string
	logger   *slog.Logger
}

// Option configures a Dashboard.
type Option func(*Dashboard)

// WithLogger says where resets are logged, instead of [slog.Default].
func WithLogger(logger *slog.Logger) Option { return func(d *Dashboard) { d.logger = logger } }

// New returns a dashboard that has seen nothing yet.
func New(opts ...Option) *Dashboard {
	d := &Dashboard{}
	for _, opt := range opts {
		opt(d)
	}
	if d.logger == nil {
		d.logger = slog.Default()
	}
	return d
}

// SetExample gives the command that the page suggests while there is no traffic,
// such as "curl -i http://127.0.0.1:8080/". Call it before serving the page.
func (d *Dashboard) SetExample(command string) { d.example = command }

// Observer returns the function that records a rule's decisions. Give its
// result to [weir.WithObserver], or the method itself to policy.WithObserver.
// Observers of one name share their record, so it survives a reload.
func (d *Dashboard) Observer(rule string) func(weir.Event) {
	held := d.activity.Hold(rule)
	return func(e weir.Event) { held.State.record(&e) }
}

// Handler serves the page and the key routes for the sources' rules, to those
// whom access lets in. Mount it under any prefix that ends in a slash, stripped
// or not. Whatever the access, it refuses requests made by other sites.
func (d *Dashboard) Handler(access Access, sources ...Source) http.Handler {
	return &handler{d, access, sources}
}
