// Package replay puts logged requests to a policy on the log's own clock, and
// reports what it would have done. The matching and the limiters are those that
// serve live traffic.
package replay

import (
	"context"
	"log/slog"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/accesslog"
	"github.com/weir/weir/internal/tally"
	"github.com/weir/weir/policy"
)

// Loader makes a policy that has the given options.
type Loader func(...policy.Option) (*policy.Policy, error)

// Run replays logs.
func Run(ctx context.Context, load Loader, logs *accesslog.Logs) (*Report, error) {
	p, err := NewPlayer(load, time.Second)
	if err != nil {
		return nil, err
	}
	stats, err := logs.Read(ctx, p.Headers(), p.Play)
	if err != nil {
		return nil, err
	}
	return p.Report(stats), nil
}

// MaxKeys is how many keys are counted exactly, for a rule or as clients.
// Many rules share a few times that.
const MaxKeys = 500_000

// Player decides one logged request after another.
type Player struct {
	// Decided, if set, sees each request's client and decided checks.
	Decided func(e *accesslog.Entry, client string, checks []weir.Check)

	policy  *policy.Policy
	store   *weir.MemoryStore
	feed    *feed
	now     int64 // Unix microseconds
	proxied bool  // some proxy is trusted

	rules    []*rule
	byRule   map[*policy.Rule]*rule
	checks   []weir.Check // these three are reused
	matched  []*policy.Rule
	checked  []*rule
	timeline *tally.Timeline

	first        int64
	all          traffic // only enforced denials count
	clients      *tally.Sample[struct{}]
	shadowDenied int64
	touched      *tally.Sample[struct{}] // clients denied by any rule, enforced or not
	rejected     int64
	untrusted    int64                       // requests whose forwarding header was ignored
	logged       map[accesslog.Fields]*int64 // requests by what was logged of them
	lastLogged   accesslog.Fields
	lastCount    *int64
}

// NewPlayer returns a player whose timeline has steps of at least step.
func NewPlayer(load Loader, step time.Duration) (p *Player, err error) {
	p = &Player{store: weir.NewMemoryStore(0), byRule: map[*policy.Rule]*rule{}, logged: map[accesslog.Fields]*int64{}}
	p.policy, err = load(policy.WithStore(p.store), policy.AllowMissingValues(), policy.WithLogger(slog.New(slog.DiscardHandler)),
		policy.WithClock(func() time.Time { return time.UnixMicro(p.now) }))
	if err != nil {
		return nil, err
	}
	p.feed, p.proxied = newFeed(p.policy.ClientIPHeader()), len(p.policy.TrustedProxies()) > 0
	p.clients, p.touched = tally.NewSample[struct{}](MaxKeys), tally.NewSample[struct{}](MaxKeys)
	rules := p.policy.Rules()
	size := max(min(MaxKeys, 8*MaxKeys/max(len(rules), 1)), 10_000)
	for i, of := range rules {
		r := newRule(of, p.feed.wants(of), size, 2*(i+1))
		p.rules, p.byRule[of] = append(p.rules, r), r
	}
	p.timeline = tally.NewTimeline(2*(len(rules)+1), step)
	return p, nil
}

// Headers returns the headers that entries must begin with. The first is the
// one that names the client behind a proxy.
func (p *Player) Headers() []string { return p.feed.headers }

// Advance lets time pass until now, in Unix microseconds.
func (p *Player) Advance(now int64) {
	p.now = now
	p.timeline.Advance(now)
}

// Play decides a request, which is no earlier than the one before.
func (p *Player) Play(e *accesslog.Entry) (err error) {
	if p.Advance(e.Time); p.all.requests == 0 {
		p.first = e.Time
	}
	r, logged := p.feed.load(e), p.noteLogged(e)
	if p.checks, p.matched, err = p.policy.Match(r, p.checks[:0], p.matched[:0]); err != nil {
		p.rejected++ // live, it gets a 400 before any limit is asked
		p.conclude(p.policy.Client(r), true, true)
		return nil
	}
	checks := p.fed(logged)
	d, err := weir.AllowAll(context.Background(), checks)
	if err != nil {
		return err
	}
	from, touched := "", false
	for i, rule := range p.checked {
		c := &checks[i]
		if err := rule.record(c, e, p.timeline); err != nil {
			return err
		}
		if touched = touched || !c.Decision.Allowed; rule.byAddress {
			from = c.Key // which saves finding the client twice
		}
	}
	if from == "" {
		from = p.policy.Client(r)
	}
	p.conclude(from, !d.Allowed, touched)
	if p.Decided != nil {
		p.Decided(e, from, checks)
	}
	return nil
}

// conclude counts a request, which was touched if any rule denied it, shadows included.
func (p *Player) conclude(client string, denied, touched bool) {
	p.all.count(denied, p.timeline)
	p.clients.At(client)
	if touched {
		p.touched.At(client)
	}
	if touched && !denied {
		p.shadowDenied++
	}
}

// noteLogged returns what is known of a request, and counts it under that.
func (p *Player) noteLogged(e *accesslog.Entry) accesslog.Fields {
	logged := e.Logged | realClient
	if logged&accesslog.Header(0) == 0 {
		if p.proxied && p.policy.Trusts(e.Peer) {
			logged &^= realClient
		}
	} else if e.Headers[0] != "" && !p.policy.Trusts(e.Peer) {
		p.untrusted++
	}
	if logged != p.lastLogged || p.lastCount == nil {
		if p.logged[logged] == nil {
			p.logged[logged] = new(int64)
		}
		p.lastLogged, p.lastCount = logged, p.logged[logged]
	}
	*p.lastCount++
	return logged
}

// fed drops the checks of rules that would have to guess, and lists the rules
// of the rest in p.checked.
func (p *Player) fed(logged accesslog.Fields) []weir.Check {
	p.checked = p.checked[:0]
	for i, of := range p.matched {
		if r := p.byRule[of]; r.fields&^logged == 0 {
			if n := len(p.checked); n < i {
				p.checks[n] = p.checks[i]
			}
			p.checked = append(p.checked, r)
		}
	}
	return p.checks[:len(p.checked)]
}
