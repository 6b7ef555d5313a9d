package policy

import (
	"time"

	"github.com/weir/weir"
)

// tier is one of a rule's limits: its own, a plan's or an override's. All that
// are equal share one.
type tier struct {
	limit   weir.Limit
	limiter *weir.Limiter
}

// series is what a rule's limits must have in common to share their keys' use.
type series struct {
	unlimited bool
	algorithm weir.Algorithm
	per       time.Duration
	calendar  weir.Calendar
	zone      string
}

func (t *tier) series() series {
	l := &t.limit
	return series{l.Unlimited, l.Algorithm, l.Per, l.Calendar, l.Zone.String()}
}

// or returns t, or other if t is nil.
func (t *tier) or(other *tier) *tier {
	if t == nil {
		return other
	}
	return t
}

func (r *Rule) tierFor(limit weir.Limit) *tier {
	if t := r.tiers[limit]; t != nil {
		return t
	}
	if r.tiers == nil {
		r.tiers, r.series = map[weir.Limit]*tier{}, map[series]*tier{}
	}
	t := &tier{limit: limit}
	r.tiers[limit] = t
	if r.series[t.series()] == nil {
		r.series[t.series()] = t
	}
	return t
}
