// Package suggest writes a first policy from access logs.
//
// It reads them three times: to find the busiest paths and clients, to measure
// how fast each client goes, and to replay the policy that it has chosen.
package suggest

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/netip"
	"slices"

	"github.com/weir/weir/internal/accesslog"
	"github.com/weir/weir/internal/replay"
	"github.com/weir/weir/policy"
)

// Options say what to aim for.
type Options struct {
	// Share is the percentage of clients that no rule may deny.
	Share          float64
	TrustedProxies []netip.Prefix
}

// Suggestion is a policy and what to know before using it.
type Suggestion struct {
	// Policy is the text of a policy file, all in shadow mode.
	Policy string
	// Warnings are also among its comments.
	Warnings []string
}

// From suggests a policy for logs, which must be readable more than once.
func From(ctx context.Context, logs *accesslog.Logs, opts Options) (*Suggestion, error) {
	s, err := findBusiest(ctx, logs, opts.TrustedProxies)
	if err != nil {
		return nil, err
	}
	if err := s.measure(ctx, logs); err != nil {
		return nil, err
	}
	if s.clients.Keys() == 0 {
		return nil, errors.New("every request came from a trusted proxy, and the log does not record X-Forwarded-For: add it to the log's format")
	}
	d := s.choose(opts.Share)
	report, err := replay.Run(ctx, d.load, logs)
	if err != nil {
		return nil, err
	}
	warnings := append(s.proxyWarning(), report.Notes...)
	return &Suggestion{d.explain(opts.Share, report, warnings), warnings}, nil
}

// draft is a policy in the making.
type draft struct {
	trusted []netip.Prefix
	rules   []rule
	// spare are rules for hammered paths that would touch too many clients.
	spare []rule
}

func (d *draft) load(opts ...policy.Option) (*policy.Policy, error) {
	return policy.Parse([]byte(d.text(func(int) string { return "" })), opts...)
}

const maxPathRules = 5

// A path is hammered if some limit on it is passed only by a few clients (ten,
// or a tenth of all that may be touched), and these send beyond it at least
// minFlood requests, and one in floodShare of the path's.
const fewClients, minFlood, floodShare = 10, 50, 4

// choose spends the clients that may be touched on the hammered paths first,
// the busiest first, and the rest on one limit for everything.
func (s *survey) choose(share float64) *draft {
	budget := int(math.Floor(float64(s.clients.Keys())*(100-share)/100 + 1e-6))
	d, touched := &draft{trusted: s.trusted}, map[string]bool{}
	var floods []rule
	for _, p := range s.paths {
		limit, culprits := p.flood(max(fewClients, budget/10))
		if limit == 0 || len(floods)+len(d.spare) == maxPathRules {
			continue
		}
		r := rule{name: ruleName(p.path, slices.Concat(floods, d.spare)), path: p.path, limit: limit, culprits: len(culprits), peak: p.peak}
		more := slices.DeleteFunc(culprits, func(c string) bool { return touched[c] })
		if len(touched)+len(more) > budget {
			d.spare = append(d.spare, r)
			continue
		}
		for _, c := range more {
			touched[c] = true
		}
		floods = append(floods, r)
	}
	general := rule{name: "per-address", limit: s.generalLimit(touched, budget-len(touched))}
	needless := func(r rule) bool { return r.limit >= general.limit }
	d.rules, d.spare = append([]rule{general}, slices.DeleteFunc(floods, needless)...), slices.DeleteFunc(d.spare, needless)
	return d
}

// generalLimit is the lowest round limit that at most n clients pass, besides
// those that are touched anyway.
func (s *survey) generalLimit(touched map[string]bool, n int) int64 {
	for client := range touched {
		*s.clients.At(client) = 0
	}
	peaks := slices.SortedFunc(s.clients.Values(), func(a, b int64) int { return cmp.Compare(b, a) })
	return ladder[rung(peaks[min(n/int(s.clients.Weight()), len(peaks)-1)])]
}

// ladder holds the round limits, in requests a minute.
var ladder = func() (limits []int64) {
	for scale := int64(1); scale <= 1e8; scale *= 10 {
		for _, n := range []int64{10, 12, 15, 20, 30, 40, 50, 60, 80} {
			limits = append(limits, n*scale)
		}
	}
	return limits
}()

// rung returns the index of the lowest limit that allows n.
func rung(n int64) int {
	i, _ := slices.BinarySearch(ladder, n)
	return min(i, len(ladder)-1)
}
