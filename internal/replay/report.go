package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/accesslog"
	"github.com/weir/weir/internal/chart"
	"github.com/weir/weir/internal/period"
)

// Report is what a policy would have done. docs/replay.md explains the fields.
type Report struct {
	Requests     int64 `json:"requests"`
	Allowed      int64 `json:"allowed"`
	Denied       int64 `json:"denied"`
	ShadowDenied int64 `json:"shadow_denied"`
	Skipped      int64 `json:"skipped"`
	Late         int64 `json:"late"`

	Clients       int64 `json:"clients"`
	ClientsDenied int64 `json:"clients_denied"`
	Estimated     bool  `json:"estimated,omitempty"`

	From       time.Time           `json:"from"`
	To         time.Time           `json:"to"`
	Rules      []Rule              `json:"rules"`
	Unreadable []accesslog.Problem `json:"unreadable"`
	Notes      []string            `json:"notes"`
	Timeline   Timeline            `json:"timeline"`
}

// Rule is what one rule would have done.
type Rule struct {
	Name      string `json:"name"`
	Limit     string `json:"limit"`
	Algorithm string `json:"algorithm"`
	Key       string `json:"key"`
	Shadow    bool   `json:"shadow"`
	// Replayed is false if the log could feed the rule with no request at all.
	Replayed bool `json:"replayed"`
	// LeftOut counts the requests that it could not be fed, for Reason.
	LeftOut int64  `json:"left_out,omitempty"`
	Reason  string `json:"reason,omitempty"`

	Requests   int64      `json:"requests"`
	Denied     int64      `json:"denied"`
	Keys       int64      `json:"keys"`
	KeysDenied int64      `json:"keys_denied"`
	Estimated  bool       `json:"estimated,omitempty"`
	MostDenied []Offender `json:"most_denied"`
	Timeline   Timeline   `json:"timeline"`

	// Terms is the whole rule in words.
	Terms string `json:"-"`
}

// Offender is a key that was denied. Requests is 0 if it is not known.
type Offender struct {
	Key      string    `json:"key"`
	Denied   int64     `json:"denied"`
	Requests int64     `json:"requests,omitempty"`
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
}

// Timeline counts requests in steps of time.
type Timeline struct {
	Start       time.Time `json:"start"`
	StepSeconds float64   `json:"step_seconds"`
	Requests    []int64   `json:"requests"`
	Denied      []int64   `json:"denied"`

	step time.Duration
}

// Bars returns the timeline as a chart.
func (t Timeline) Bars(shadow bool) chart.Bars {
	return chart.Bars{Requests: t.Requests, Denied: t.Denied, Start: t.Start, Step: t.step, Shadow: shadow}
}

const mostDenied = 10

// Report sums up what has been played, with how reading it went.
func (p *Player) Report(read accesslog.Stats) *Report {
	r := &Report{
		Requests: p.all.requests, Allowed: p.all.requests - p.all.denied, Denied: p.all.denied, ShadowDenied: p.shadowDenied,
		Skipped: read.Unreadable + read.Late, Late: read.Late, Unreadable: append([]accesslog.Problem{}, read.Problems...),
		Clients: p.clients.Keys(), ClientsDenied: p.touched.Keys(), Estimated: p.clients.Weight() > 1,
		Rules: []Rule{}, From: utc(p.first), To: utc(p.now), Timeline: p.timelineOf(&p.all),
	}
	r.ClientsDenied = min(r.ClientsDenied, r.Clients)
	for _, rule := range p.rules {
		r.Rules = append(r.Rules, p.reportRule(rule))
	}
	r.Notes = p.notes(r, read)
	return r
}

func (p *Player) reportRule(r *rule) Rule {
	out := Rule{
		Name: r.Name(), Limit: r.Limit().String(), Algorithm: r.Limit().Algorithm.String(), Key: r.Key(), Shadow: r.Shadow(),
		Requests: r.requests, Denied: r.denied, Keys: r.keys.Keys(), Estimated: r.keys.Weight() > 1 || !r.offenders.Exact(),
		MostDenied: []Offender{}, Timeline: p.timelineOf(&r.traffic), Terms: r.terms(),
	}
	var missing accesslog.Fields
	for logged, n := range p.logged {
		if lacks := r.fields &^ logged; lacks != 0 {
			missing, out.LeftOut = missing|lacks, out.LeftOut+*n
		}
	}
	var reasons []string
	for _, w := range r.wants {
		if w.field&missing != 0 && !slices.Contains(reasons, w.reason) {
			reasons = append(reasons, w.reason)
		}
	}
	out.Replayed, out.Reason = out.LeftOut < p.all.requests, strings.Join(reasons, ", and ")
	for key := range r.keys.Values() {
		out.KeysDenied += min(key.denied, 1) * r.keys.Weight()
	}
	if r.offenders.Exact() {
		out.KeysDenied = int64(r.offenders.Len()) // also when the keys are sampled
	}
	for _, c := range r.offenders.Most(mostDenied) {
		ofKey := r.keys.At(c.Key)
		out.MostDenied = append(out.MostDenied, Offender{c.Key, max(c.N, ofKey.denied), ofKey.requests, utc(c.First), utc(c.Last)})
	}
	return out
}

func (r *rule) terms() string {
	l := r.Limit()
	terms := []string{l.String() + " by " + r.Key()}
	if !l.Unlimited && l.Algorithm != weir.Concurrency {
		terms = append(terms, l.Algorithm.String())
	}
	if l.Burst != 0 {
		terms = append(terms, "burst "+chart.Number(l.Burst))
	}
	if r.countStatus != nil {
		terms = append(terms, "counting status "+strings.Trim(fmt.Sprint(r.countStatus), "[]"))
	}
	if l.Lockout != 0 {
		terms = append(terms, "lockout "+period.Format(l.Lockout))
	}
	return strings.Join(terms, ", ")
}

func (p *Player) timelineOf(t *traffic) Timeline {
	line := p.timeline
	return Timeline{line.Start(), line.Step().Seconds(), line.Row(t.row), line.Row(t.row + 1), line.Step()}
}

// notes says all that a reader must know before trusting the figures.
func (p *Player) notes(r *Report, read accesslog.Stats) []string {
	notes := append([]string{}, read.Notes()...)
	if p.untrusted > 0 {
		notes = append(notes, fmt.Sprintf("%s is ignored on %s from addresses that are not trusted proxies. If those are your load balancer or CDN, "+
			"its clients share one limit until you list it in --trusted-proxies or trusted_proxies.", p.Headers()[0], chart.Count(p.untrusted, "request")))
	}
	if p.rejected > 0 {
		notes = append(notes, fmt.Sprintf("Counted as denied, but by no rule: %s that would get a 400 for giving a key twice with different values.",
			chart.Count(p.rejected, "request")))
	}
	if r.Estimated || slices.ContainsFunc(r.Rules, func(r Rule) bool { return r.Estimated }) {
		notes = append(notes, "There were too many keys to keep them all. Numbers of clients and keys marked ~ are estimates from a sample, "+
			"and beside them a key's denials may be too low. Totals of requests are exact.")
	}
	if s := p.store.Stats(); s.Evictions+s.Overflows > 0 {
		notes = append(notes, fmt.Sprintf("The limiters met their memory cap, as a server's would: %s evicted, %s made on shared buckets.",
			chart.Count(s.Evictions, "key"), chart.Count(s.Overflows, "decision")))
	}
	return notes
}

func utc(micros int64) time.Time { return time.UnixMicro(micros).UTC() }
