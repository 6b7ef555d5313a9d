package replay

import (
	"context"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/accesslog"
	"github.com/weir/weir/internal/door"
	"github.com/weir/weir/internal/tally"
	"github.com/weir/weir/policy"
)

// rule is a policy's rule and what it has done.
type rule struct {
	*policy.Rule
	wants       []want
	fields      accesslog.Fields // of all the wants
	countStatus []int
	byAddress   bool

	traffic
	keys      *tally.Sample[counts]
	offenders *tally.Top
}

func newRule(of *policy.Rule, wants []want, maxKeys, row int) *rule {
	r := &rule{
		Rule: of, wants: wants, countStatus: of.CountStatus(), byAddress: of.Key() == "ip",
		traffic: traffic{row: row}, keys: tally.NewSample[counts](maxKeys), offenders: tally.NewTop(maxKeys / 10),
	}
	for _, w := range wants {
		r.fields |= w.field
	}
	return r
}

// record counts a decided check, and settles it by the logged status.
func (r *rule) record(c *weir.Check, e *accesslog.Entry, timeline *tally.Timeline) error {
	ofKey := r.keys.At(c.Key)
	ofKey.requests++
	r.count(!c.Decision.Allowed, timeline)
	if !c.Decision.Allowed {
		ofKey.denied++
		r.offenders.Add(c.Key, e.Time)
	}
	if r.countStatus == nil {
		return nil
	}
	return door.SettleByStatus(context.Background(), c.Receipt, r.countStatus, e.Status)
}

type counts struct{ requests, denied int64 }

// traffic counts requests in all, and in two rows of a timeline.
type traffic struct {
	counts
	row int
}

func (t *traffic) count(denied bool, timeline *tally.Timeline) {
	t.requests++
	timeline.Add(t.row)
	if denied {
		t.denied++
		timeline.Add(t.row + 1)
	}
}
