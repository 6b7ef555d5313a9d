package policy

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/weir/weir"
)

// Option configures a Policy. Options hold across reloads.
type Option func(*settings)

// WithStore keeps the state of all rules in store, instead of in one
// [weir.MemoryStore] of the default size.
func WithStore(store weir.Store) Option { return func(s *settings) { s.store = store } }

// WithClock makes the rules read the time from now, for tests and replays.
func WithClock(now func() time.Time) Option { return func(s *settings) { s.clock = now } }

// WithLogger sends reloads and warnings to logger instead of the default one.
func WithLogger(logger *slog.Logger) Option { return func(s *settings) { s.logger = logger } }

// WithObserver has each rule's decisions observed, as by [weir.WithObserver].
// observer is called once for a rule while its name stays in the file, however
// often that is reloaded, and may return nil. The option may be given more than
// once.
func WithObserver(observer func(rule string) func(weir.Event)) Option {
	return func(s *settings) { s.observers = append(s.observers, observer) }
}

// OnReload calls report after each reload, with nil or with the error that left
// the old rules in force. The option may be given more than once.
func OnReload(report func(error)) Option {
	return func(s *settings) { s.onReload = append(s.onReload, report) }
}

// WithValue supplies what the file calls value:name, such as the signed-in user
// or their plan. value returns "" for a request that has none.
func WithValue(name string, value func(*http.Request) string) Option {
	return func(s *settings) {
		if s.values == nil {
			s.values = map[string]func(*http.Request) string{}
		}
		s.values[strings.ToLower(name)] = value
	}
}

// AllowMissingValues accepts a value:name that no [WithValue] supplies, and
// takes it to be empty. It is for tools that examine another program's policy.
func AllowMissingValues() Option { return func(s *settings) { s.missingValues = true } }

// DecisionsOnly is for a service that is asked about requests and sees neither
// their bodies nor their responses, as in forward auth. Loading and reloading
// then refuse a rule with count_status, a concurrency limit or a form: or json:
// key, unless it is api_only.
func DecisionsOnly() Option { return func(s *settings) { s.decisionsOnly = true } }
