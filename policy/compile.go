package policy

import (
	"net/http"
	"net/netip"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/yamlfile"
)

const (
	maxRules   = 10_000
	maxMaxBody = 16 << 20
)

// compiler turns a file into rules. It notes each fault and goes on, so its
// result is of use only if the file then has no error.
type compiler struct {
	*yamlfile.File
	*settings
	set   *ruleSet
	names map[string]yamlfile.Pos // of the rules, in lower case
}

func compile(file *yamlfile.File, s *settings) *ruleSet {
	var spec fileSpec
	file.Decode(&spec)
	c := &compiler{file, s, s.newRuleSet("trusted_proxies"), map[string]yamlfile.Pos{}}
	c.clients(&spec)
	c.set.maxBody = c.Int(spec.MaxBodyBytes, "max_body_bytes", 1, maxMaxBody, defaultMaxBody)
	for _, e := range spec.Exempt {
		switch {
		case !e.Short.Given():
			c.set.exempt.add(c.condition(e.matchSpec, "exempt", &c.set.exemptNeeds), nil)
		case strings.HasPrefix(e.Short.Value, "/"):
			c.Errorf(e.Pos, "a bare value in exempt is an address: write {path: %q}", e.Short.Value)
		default:
			c.set.exemptNets.add(c.network(e.Short), true)
		}
	}
	// A file that is cut short must not lift every limit.
	if spec.Rules == nil {
		c.Errorf(spec.Pos, "the policy has no rules: add one, as in rules: [{name: per-address, limit: 100/min}]")
	}
	if len(spec.Rules) > maxRules {
		c.Errorf(spec.Rules[maxRules].Pos, "more than %d rules: give single keys their limits with overrides", maxRules)
		return nil
	}
	everywhere := 0
	for i := range spec.Rules {
		rule := &spec.Rules[i]
		if r := c.rule(rule); rule.Match == nil && !r.apiOnly {
			if everywhere++; everywhere == weir.MaxChecks+1 {
				c.Errorf(rule.Pos, "more than %d rules apply to every request: give them a match", weir.MaxChecks)
			}
		}
	}
	return c.set
}

func (c *compiler) clients(spec *fileSpec) {
	clients := &c.set.clients
	for _, t := range spec.TrustedProxies {
		clients.Trusted = append(clients.Trusted, c.network(t))
	}
	if t := spec.ClientIPHeader; t.Given() {
		clients.Header = c.headerName(t)
	}
	spec.IPv6Prefix.Value = strings.TrimPrefix(spec.IPv6Prefix.Value, "/")
	clients.IPv6Bits = int(c.Int(spec.IPv6Prefix, "ipv6_prefix", 1, 128, clientip.DefaultIPv6Bits))
}

func (c *compiler) network(t text) netip.Prefix {
	p, err := clientip.ParsePrefix(t.Value)
	if err != nil {
		// Not quoted: it may be an API key that someone hoped to exempt.
		c.Errorf(t.Pos, "this is not an address or a network: write one such as 10.0.0.1 or 10.0.0.0/8")
	}
	return p
}

var (
	ruleName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN ._:-]{0,63}$`)
	token    = regexp.MustCompile("^[A-Za-z0-9!#$%&'+.^_`|~-]+$")
)

func (c *compiler) headerName(t text) string {
	name := http.CanonicalHeaderKey(strings.TrimSpace(t.Value))
	if !token.MatchString(name) {
		c.Errorf(t.Pos, "this is not a header's name: write one such as X-API-Key")
	} else if name == "Host" {
		c.Errorf(t.Pos, "the host is not among the headers: write host instead")
	}
	return name
}

func (c *compiler) rule(spec *ruleSpec) *Rule {
	r := &Rule{
		set:     c.set,
		name:    c.ruleName(spec),
		cost:    c.Int(spec.Cost, "cost", 0, weir.MaxCount, 1),
		shadow:  c.Bool(spec.Shadow, "shadow"),
		apiOnly: c.Bool(spec.APIOnly, "api_only"),
	}
	if r.apiOnly && (spec.Match != nil || spec.Except != nil) {
		c.Errorf(spec.APIOnly.Pos, "an api_only rule matches no request: remove api_only, or match and except")
	}
	c.notEmpty(spec.Pos, "match", spec.Match != nil, len(spec.Match))
	c.notEmpty(spec.Pos, "count_status", spec.CountStatus != nil, len(spec.CountStatus))
	var match []condition
	for _, m := range spec.Match {
		match = append(match, c.condition(m, "match", &r.needs))
	}
	for _, m := range spec.Except {
		r.except = append(r.except, c.condition(m, "except", &r.needs))
	}
	for _, t := range spec.CountStatus {
		r.countStatus = append(r.countStatus, int(c.Int(t, "a status", 100, 599, 0)))
	}
	c.key(r, spec)
	c.limits(r, spec)
	c.responses(r, spec)
	c.set.add(r, match)
	return r
}

func (c *compiler) ruleName(spec *ruleSpec) string {
	t := spec.Name
	t.Value = norm.NFC.String(t.Value) // the same state, however an editor saves an accent
	folded := strings.ToLower(t.Value)
	switch first := c.names[folded]; {
	case !t.Given():
		c.Errorf(spec.Pos, "the rule has no name: add one, such as name: per-address")
	case !ruleName.MatchString(t.Value):
		c.Errorf(t.Pos, "a name is up to 64 letters, digits, spaces and . _ : - and begins with a letter or digit")
	case first.Given():
		c.Errorf(t.Pos, "the name %q is already taken on line %d: rename one of the two", t.Value, first.Line)
	default:
		c.names[folded] = t.Pos
	}
	return t.Value
}

// notEmpty refuses an empty list, which could mean everything or nothing.
func (c *compiler) notEmpty(at yamlfile.Pos, what string, given bool, length int) {
	if given && length == 0 {
		c.Errorf(at, "%s is empty: give it a value, or remove it", what)
	}
}

const needsResponse = "needs the response, which forward auth never sees: run with --upstream, or use an api_only rule and settle it with a second call"

// responses checks the parts of a rule that act when a request ends.
func (c *compiler) responses(r *Rule, spec *ruleSpec) {
	leased := r.base.limit.Algorithm == weir.Concurrency
	blind := c.decisionsOnly && !r.apiOnly
	switch {
	case r.countStatus != nil && leased:
		c.Errorf(spec.CountStatus[0].Pos, "a concurrency limit is released whatever the status: remove count_status")
	case r.countStatus != nil && blind:
		c.Errorf(spec.CountStatus[0].Pos, "count_status %s", needsResponse)
	case leased && blind:
		c.Errorf(spec.Limit.Pos, "a concurrency limit %s", needsResponse)
	}
}
