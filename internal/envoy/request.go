package envoy

import (
	"fmt"
	"math"
	"net/http"
	"sync"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/door"
)

// maxRequestBytes bounds a request, as gRPC or as JSON.
const maxRequestBytes = 1 << 20

// call is the working memory of one request.
type call struct {
	hits   []hit        // one for each descriptor
	checks []weir.Check // one for each hit that is judged
	parts  []string
}

// hit is a descriptor and what became of it.
type hit struct {
	rule   *rule    // nil if nothing limits it
	parts  []string // its keys and counted values, in turn
	key    string
	cost   int64
	refund bool

	check    *weir.Check // nil unless it was judged
	decision weir.Decision
}

// counted reports whether the hit has a counter.
func (h *hit) counted() bool { return h.rule != nil && !h.rule.limit.Unlimited }

// spent reports whether the hit's limit had no room for it.
func (h *hit) spent() bool { return h.check != nil && !h.decision.Allowed }

// over reports whether the hit's status is OVER_LIMIT.
func (h *hit) over() bool { return h.spent() && !h.rule.shadow }

var calls = sync.Pool{New: func() any { return new(call) }}

func (c *call) release() {
	clear(c.hits)
	clear(c.checks)
	clear(c.parts)
	c.hits, c.checks, c.parts = c.hits[:0], c.checks[:0], c.parts[:0]
	calls.Put(c)
}

func invalid(detail string) error {
	return &door.RequestError{Status: http.StatusBadRequest, Detail: detail}
}

func validate(req *pb.RateLimitRequest) error {
	switch n := len(req.GetDescriptors()); {
	case req.GetDomain() == "":
		return invalid("the request has no domain")
	case n == 0:
		return invalid("the request has no descriptors")
	case n > weir.MaxChecks:
		return invalid(fmt.Sprintf("the request has %d descriptors; the most is %d", n, weir.MaxChecks))
	default:
		return nil
	}
}

// resolve finds each descriptor's rule, key and cost. domain is nil if no file
// has it.
func (s *Service) resolve(c *call, domain *node, req *pb.RateLimitRequest) (err error) {
	for _, d := range req.GetDescriptors() {
		h := hit{cost: int64(max(req.GetHitsAddend(), 1)), refund: d.GetIsNegativeHits()}
		if own := d.GetHitsAddend(); own != nil {
			h.cost = int64(min(own.GetValue(), math.MaxInt64))
		}
		start := len(c.parts)
		switch {
		case domain == nil:
		case d.GetLimit() == nil:
			h.rule, c.parts = domain.match(d.GetEntries(), c.parts)
		default:
			if h.rule, err = s.override(domain.name, d.GetLimit()); err != nil {
				return err
			}
			for _, e := range d.GetEntries() {
				c.parts = append(c.parts, e.GetKey(), e.GetValue())
			}
		}
		if h.parts = c.parts[start:]; h.counted() {
			h.key = counterKey(h.parts)
		}
		c.hits = append(c.hits, h)
	}
	c.dropReplaced()
	return nil
}

// dropReplaced forgets the rules that another of the request's rules replaces.
// A rule that is itself replaced still replaces others.
func (c *call) dropReplaced() {
	replaced := map[string]bool{}
	for i := range c.hits {
		if r := c.hits[i].rule; r != nil {
			for _, name := range r.replaces {
				replaced[name] = true
			}
		}
	}
	for i := range c.hits {
		if h := &c.hits[i]; h.counted() && replaced[h.rule.current.GetName()] {
			h.rule = nil
		}
	}
}
