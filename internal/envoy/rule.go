package envoy

import (
	"strings"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir/weir"
)

// rule is one rate_limit of a file, or a limit that requests have brought.
type rule struct {
	// name is the domain and the descriptors that lead to the limit, spelled as
	// in upstream's statistics: "shop.method_GET.path".
	name   string
	domain string
	shadow bool

	limit    weir.Limit
	quota    bool
	replaces []string
	metadata map[string]any
	path     []step
	// current is the limit as responses give it, under the name that replaces
	// refers to. It is nil if the rule is unlimited.
	current *pb.RateLimitResponse_RateLimit

	limiter *weir.Limiter
	observe func(weir.Event) // may be nil
	values  *valueSeries     // nil unless the file asks for values in metrics
}

// step is one descriptor on the way to a rule.
type step struct {
	key, value string
	shared     bool
	labelled   bool // the request's value goes into metrics
}

// open reports whether requests choose the value that is counted.
func (s step) open() bool {
	return s.value == "" || strings.Contains(s.value, "*") && !s.shared
}

func (s step) String() string {
	if s.value == "" {
		return s.key
	}
	return s.key + "_" + s.value
}

// connect gives a rule its limiter and observer. All of a domain's limiters have
// one name, so that use belongs to the entries and the period, whichever rule
// matches them today.
func (s *Service) connect(r *rule) (err error) {
	if r.limiter, err = weir.New("envoy."+r.domain, r.limit, weir.WithStore(s.opts.Store), weir.WithClock(s.opts.Clock)); err != nil {
		return err
	}
	if s.opts.Observer != nil {
		r.observe = s.opts.Observer(r.name)
	}
	return nil
}
