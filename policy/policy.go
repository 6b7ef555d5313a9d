// Package policy enforces rate limits that are written in a YAML file.
//
//	p, err := policy.Load("weir.yaml")
//	handler = p.Middleware(handler)
//
// Every rule that matches a request applies, all or nothing. With
// [Policy.Watch], a changed file takes effect without a restart, and what
// clients have used stays used. docs/policy.md describes the file.
package policy

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/watch"
	"github.com/weir/weir/internal/yamlfile"
)

// Errors is every fault in a policy file, in order. Each has the fields File,
// Line, Column and Message, and prints as "file:line:column: message".
type Errors = yamlfile.Errors

// Policy is a set of rules and their limiters. It is safe for concurrent use
// and needs no closing.
type Policy struct {
	settings
	path    string
	watcher *watch.Watcher
	current atomic.Pointer[ruleSet]

	loading  sync.Mutex
	limiters map[string]*weir.Limiter // by rule name; they outlive reloads
}

type settings struct {
	store         weir.Store
	clock         func() time.Time
	logger        *slog.Logger
	observers     []func(rule string) func(weir.Event)
	onReload      []func(error)
	values        map[string]func(*http.Request) string
	missingValues bool
	decisionsOnly bool
}

// ruleSet is one version of the file. It never changes once it is in force.
type ruleSet struct {
	clients     clientip.Resolver
	maxBody     int64
	exemptNets  networks[bool]
	exempt      index
	exemptNeeds []Need
	rules       []*Rule
	byName      map[string]*Rule
	matches     index
}

// Load reads the policy file at path. If the file has faults, the error is
// [Errors].
func Load(path string, opts ...Option) (*Policy, error) {
	p := newPolicy(opts)
	p.path, p.watcher = path, watch.New(path)
	if err := p.load(yamlfile.Read(path)); err != nil {
		return nil, err
	}
	return p, nil
}

// Parse is Load for a policy's text. The result has no file to reload.
func Parse(data []byte, opts ...Option) (*Policy, error) {
	p := newPolicy(opts)
	if err := p.load(yamlfile.Parse("", data)); err != nil {
		return nil, err
	}
	return p, nil
}

// Single returns a policy of one rule, named "default", that applies limit to
// each client address. trustedProxies lists addresses or networks.
func Single(limit weir.Limit, trustedProxies []string, opts ...Option) (*Policy, error) {
	p := newPolicy(opts)
	if err := limit.Validate(); err != nil {
		return nil, err
	}
	if p.decisionsOnly && limit.Algorithm == weir.Concurrency {
		return nil, fmt.Errorf("a concurrency limit %s", needsResponse)
	}
	set := p.newRuleSet("--trusted-proxies")
	for _, network := range trustedProxies {
		prefix, err := clientip.ParsePrefix(network)
		if err != nil {
			return nil, fmt.Errorf("trusted proxy %w", err)
		}
		set.clients.Trusted = append(set.clients.Trusted, prefix)
	}
	r := &Rule{set: set, name: "default", cost: 1}
	r.keyByAddress()
	r.base = r.tierFor(limit)
	set.add(r, nil)
	if err := p.install(set); err != nil {
		return nil, err
	}
	return p, nil
}

func newPolicy(opts []Option) *Policy {
	p := &Policy{limiters: map[string]*weir.Limiter{}}
	for _, opt := range opts {
		opt(&p.settings)
	}
	if p.store == nil {
		p.store = weir.NewMemoryStore(0)
	}
	if p.logger == nil {
		p.logger = slog.Default()
	}
	return p
}

// newRuleSet takes the name of the setting that trusts proxies.
func (s *settings) newRuleSet(trustSetting string) *ruleSet {
	return &ruleSet{
		clients: clientip.Resolver{Setting: trustSetting, Logger: s.logger, IPv6Bits: clientip.DefaultIPv6Bits},
		byName:  map[string]*Rule{},
	}
}

// add appends a rule, which applies where any of match holds, or everywhere if
// there is none.
func (s *ruleSet) add(r *Rule, match []condition) {
	s.rules, s.byName[r.name] = append(s.rules, r), r
	if r.apiOnly {
		return
	}
	if match == nil {
		match = []condition{nil}
	}
	for _, c := range match {
		s.matches.add(c, r)
	}
}

func (p *Policy) load(file *yamlfile.File, err error) error {
	if err != nil {
		return err
	}
	set := compile(file, &p.settings)
	if err := file.Err(); err != nil {
		return err
	}
	return p.install(set)
}

// install gives a valid set its limiters and puts it in force.
func (p *Policy) install(set *ruleSet) error {
	for _, r := range set.rules {
		named, err := p.limiter(r.name)
		if err != nil {
			return err
		}
		for _, t := range r.tiers {
			if t.limiter, err = named.With(t.limit); err != nil {
				return err
			}
		}
	}
	set.matches.build()
	set.exempt.build()
	p.current.Store(set)
	maps.DeleteFunc(p.limiters, func(name string, _ *weir.Limiter) bool { return set.byName[name] == nil })
	return nil
}

// limiter returns what holds a rule's name, store and observers.
func (p *Policy) limiter(name string) (l *weir.Limiter, err error) {
	if l = p.limiters[name]; l != nil {
		return l, nil
	}
	opts := []weir.Option{weir.WithStore(p.store), weir.WithClock(p.clock)}
	for _, observer := range p.observers {
		if observe := observer(name); observe != nil {
			opts = append(opts, weir.WithObserver(observe))
		}
	}
	p.limiters[name], err = weir.New(name, weir.Limit{Unlimited: true}, opts...)
	return p.limiters[name], err
}

// Rules returns the rules now in force, in the file's order.
func (p *Policy) Rules() []*Rule { return slices.Clone(p.current.Load().rules) }

// Rule returns the rule now in force under name, or nil.
func (p *Policy) Rule(name string) *Rule { return p.current.Load().byName[name] }

// Store returns where all the rules keep their state.
func (p *Policy) Store() weir.Store { return p.store }
