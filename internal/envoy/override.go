package envoy

import (
	"fmt"
	"sync"
	"time"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/period"
)

// maxOverrides bounds the limits from requests that get a rule of their own.
// Further ones are enforced all the same, but reported under one name.
const maxOverrides = 100

// overrides holds the rules made for the limits that descriptors bring along.
type overrides struct {
	mu    sync.RWMutex
	rules map[overrideID]*rule
}

// An overrideID without a period is the domain's rule for all further limits.
type overrideID struct {
	domain string
	count  uint32
	per    time.Duration
}

func (s *Service) override(domain string, o *common.RateLimitDescriptor_RateLimitOverride) (*rule, error) {
	length, times := lengthOf(unit(o.GetUnit())), time.Duration(max(o.GetUnitMultiplier().GetValue(), 1))
	switch {
	case length == 0:
		return nil, invalid("a descriptor's limit needs a unit from SECOND to YEAR")
	case times > weir.MaxPeriod/length:
		return nil, invalid("a descriptor's limit has a period of more than 366 days")
	}
	id := overrideID{domain, o.GetRequestsPerUnit(), times * length}
	s.overrides.mu.RLock()
	r := s.overrides.rules[id]
	s.overrides.mu.RUnlock()
	if r != nil {
		return r, nil
	}
	return s.newOverride(id)
}

func (s *Service) newOverride(id overrideID) (*rule, error) {
	r := &rule{
		name:    fmt.Sprintf("%s:%d/%s", id.domain, id.count, period.Format(id.per)),
		domain:  id.domain,
		limit:   weir.Limit{Algorithm: weir.FixedWindow, Count: int64(id.count), Per: id.per},
		current: describe("", id.count, id.per),
	}
	o := &s.overrides
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.rules[id] == nil && len(o.rules) >= maxOverrides {
		r.name, id = id.domain+":other", overrideID{domain: id.domain}
	}
	if known := o.rules[id]; known != nil {
		var err error
		r.observe = known.observe
		r.limiter, err = known.limiter.With(r.limit)
		return r, err
	}
	if err := s.connect(r); err != nil {
		return nil, err
	}
	o.rules[id] = r
	return r, nil
}

func (o *overrides) list() (rules []*rule) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	for id, r := range o.rules {
		if id.per != 0 {
			rules = append(rules, r)
		}
	}
	return rules
}
