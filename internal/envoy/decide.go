package envoy

import (
	"context"
	"math"
	"slices"
	"time"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir/weir"
)

// decide answers a request from either door.
func (s *Service) decide(ctx context.Context, req *pb.RateLimitRequest) (*pb.RateLimitResponse, error) {
	if err := validate(req); err != nil {
		return nil, s.metrics.failed(err)
	}
	c := calls.Get().(*call)
	defer c.release()
	domain := s.config.Load().domains[req.GetDomain()]
	if err := s.resolve(c, domain, req); err != nil {
		return nil, s.metrics.failed(err)
	}
	started := time.Now()
	denied, err := c.spend(ctx)
	if err != nil {
		return nil, s.metrics.failed(err)
	}
	took := time.Since(started)
	s.notify(c.hits, denied, took)
	if domain == nil {
		s.unknownDomain(req.GetDomain())
	} else {
		s.metrics.answered(denied, s.opts.Shadow, took)
	}
	return s.respond(req, c.hits, denied), nil
}

// spend puts the hits to the store, and reports whether the request is denied.
func (c *call) spend(ctx context.Context) (denied bool, err error) {
	late := slices.ContainsFunc(c.hits, func(h hit) bool { return h.cost > 1 && !h.refund })
	if late || slices.ContainsFunc(c.hits, func(h hit) bool { return h.refund }) {
		ctx = context.WithoutCancel(ctx) // these count even if Envoy has stopped waiting
	}
	for i := range c.hits {
		if h := &c.hits[i]; h.counted() && h.refund {
			if h.decision, err = h.rule.limiter.Refund(ctx, h.key, h.cost); err != nil {
				return false, err
			}
		}
	}
	quotas := c.plan(late)
	started := time.Now()
	d, err := weir.AllowAll(ctx, c.checks)
	if err != nil {
		return false, err
	}
	quotasOver := 0
	for i := range c.hits {
		h := &c.hits[i]
		if h.check == nil {
			continue
		}
		h.decision = h.check.Decision
		if h.unanswered() && !h.rule.shadow {
			return false, weir.ErrUnavailable // a quota, which only posed as a shadow
		}
		if h.rule.quota && h.over() {
			quotasOver++
		}
	}
	switch {
	case !d.Allowed:
		return true, nil
	case quotas > 0 && quotasOver == quotas:
		c.giveBack(ctx, started)
		return true, nil
	default:
		c.countExcess(ctx)
		return false, nil
	}
}

// unanswered reports whether the hit passed as a shadow whose store had failed,
// which leaves its decision with no limit or a false one.
func (h *hit) unanswered() bool {
	return h.decision.Limit == math.MaxInt64 || h.decision.Limit == 0 && h.rule.limit.Count > 0
}

// plan makes the checks, and returns the number of quota_mode hits. Those deny
// only if all are over, which no store can judge: two or more go as shadows.
// late says that the request has an addend above 1.
func (c *call) plan(late bool) (quotas int) {
	enforced := false
	for i := range c.hits {
		if h := &c.hits[i]; h.counted() {
			enforced = enforced || !h.rule.shadow
			if h.rule.quota {
				quotas++
			}
		}
	}
	c.checks = slices.Grow(c.checks, len(c.hits)) // hits point into it
	for i := range c.hits {
		if h := &c.hits[i]; h.counted() && !h.refund {
			c.checks = append(c.checks, weir.Check{
				Limiter: h.rule.limiter, Key: h.key, Cost: h.cost, Free: h.cost == 0,
				Shadow: h.rule.shadow || h.rule.quota && quotas > 1,
				// Envoy may send a larger addend after the response has gone. A fixed
				// window follows upstream, and counts all but a denial of single hits.
				Incurred: h.cost > 1 || h.singleInWindow() && (late || !enforced),
			})
			h.check = &c.checks[len(c.checks)-1]
		}
	}
	return quotas
}

func (h *hit) singleInWindow() bool { return h.cost == 1 && h.rule.limit.Algorithm == weir.FixedWindow }

// giveBack undoes the charges of a request that its quotas have denied. What
// cannot be given back stays charged, which errs on the strict side.
func (c *call) giveBack(ctx context.Context, charged time.Time) {
	var (
		stale []*hit
		looks []weir.Check
	)
	for i := range c.hits {
		h := &c.hits[i]
		if h.check == nil || h.check.Incurred || h.spent() {
			continue
		}
		// Once time has given the hit back, a refund would go to the next window.
		if h.cost > 0 && time.Since(charged) < h.decision.RefillAfter {
			_, _ = h.rule.limiter.Refund(context.WithoutCancel(ctx), h.key, h.cost)
		}
		stale, looks = append(stale, h), append(looks, weir.Check{Limiter: h.rule.limiter, Key: h.key, Free: true, Shadow: true})
	}
	// Hits may share a counter, so what remains is known only now.
	if _, err := weir.AllowAll(ctx, looks); err == nil {
		for i, h := range stale {
			h.decision.Remaining = min(looks[i].Decision.Remaining, h.decision.Limit)
		}
	}
}

// countExcess charges the fixed windows that were full but let the request pass,
// as shadows or quotas. Upstream counts those hits, and a refund or a raised
// limit would show the difference.
func (c *call) countExcess(ctx context.Context) {
	var excess []weir.Check
	for i := range c.hits {
		if h := &c.hits[i]; h.spent() && h.singleInWindow() && !h.check.Incurred {
			excess = append(excess, weir.Check{Limiter: h.rule.limiter, Key: h.key, Shadow: true, Incurred: true})
		}
	}
	if excess != nil {
		_, _ = weir.AllowAll(ctx, excess) // the verdict stands either way
	}
}

// notify reports each judged hit. The limiters cannot: they know neither the
// rule nor what the quotas came to.
func (s *Service) notify(hits []hit, denied bool, took time.Duration) {
	for i := range hits {
		h := &hits[i]
		if h.check == nil {
			continue
		}
		e := weir.Event{
			Name: h.rule.name, Key: h.key, Cost: h.cost, Decision: h.decision,
			Shadow:  s.opts.Shadow || h.rule.shadow || h.rule.quota && h.spent() && !denied,
			Charged: !denied && h.decision.Allowed, Took: max(took, 1),
		}
		if h.rule.observe != nil {
			h.rule.observe(e)
		}
		if h.rule.values != nil {
			h.rule.values.count(h.rule.path, h.parts, resultOf(!e.Decision.Allowed, e.Shadow))
		}
	}
}
