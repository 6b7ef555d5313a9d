package policy

import (
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir"
)

// Rule is one rule of a policy, as it was when it was asked for. A reload makes
// new Rules, which share the old ones' state.
type Rule struct {
	set         *ruleSet
	name        string
	key         []source
	secret      bool // keys are stored as weir.SecretKey
	except      []condition
	cost        int64
	countStatus []int
	shadow      bool
	apiOnly     bool
	needs       []Need

	tiers     map[weir.Limit]*tier // every limit that the rule has, once
	series    map[series]*tier     // one of each series
	base      *tier
	planFrom  *source
	plans     map[string]*tier // by name in lower case
	overrides overrides
}

// Name returns the rule's name.
func (r *Rule) Name() string { return r.name }

// Limit returns the limit of keys that have no plan or override.
func (r *Rule) Limit() weir.Limit { return r.base.limit }

// Key returns what the rule is keyed by, such as "ip", "global" or
// "ip, form:user".
func (r *Rule) Key() string {
	parts := make([]string, len(r.key))
	for i, s := range r.key {
		parts[i] = strings.TrimSuffix(kindNames[s.kind]+":"+s.name, ":")
	}
	return strings.Join(parts, ", ")
}

// Shadow reports whether the rule only counts, and never denies.
func (r *Rule) Shadow() bool { return r.shadow }

// APIOnly reports whether the rule matches no request, and is only asked for by
// name.
func (r *Rule) APIOnly() bool { return r.apiOnly }

// CountStatus returns the only statuses that are charged, or nil if all are.
func (r *Rule) CountStatus() []int { return slices.Clone(r.countStatus) }

// Need is something that a rule reads from a request.
type Need struct {
	Kind string // as in a key: "ip", "path", "header" and so on
	Name string // for the kinds that take one; a header's is in canonical form
	For  string // the field that asks: "key", "match", "except", "plans" or "exempt"
}

// Needs lists what the rule reads, the policy's exemptions included.
func (r *Rule) Needs() []Need { return slices.Concat(r.needs, r.set.exemptNeeds) }

// Check returns the check for a key that the caller supplies, with the rule's
// cost. It lands on the same state as a request that carries that value, and
// overrides apply alike. For a rule keyed by a list, join the values with
// [weir.Key]. A global rule ignores key. An unknown or empty plan gets the
// rule's own limit. If the rule has count_status, the check is a reservation.
func (r *Rule) Check(key, plan string) (c weir.Check) {
	stored, t := r.locateText(key)
	r.fill(&c, stored, t.or(r.plan(plan)))
	return c
}

func (r *Rule) fill(c *weir.Check, key string, t *tier) {
	c.Limiter, c.Key, c.Cost, c.Free = t.limiter, key, r.cost, r.cost == 0
	c.Shadow, c.Reserve = r.shadow, r.countStatus != nil
}

func (r *Rule) plan(name string) *tier { return r.plans[strings.ToLower(name)].or(r.base) }

func (r *Rule) excepts(q *request) bool {
	for _, c := range r.except {
		if c.exempts(q) {
			return true
		}
	}
	return false
}

// ParseReceipt reads the text of a receipt from any of the rule's limits, plans
// and overrides included. Another rule's gives [weir.ErrForeignReceipt].
func (r *Rule) ParseReceipt(text string) (weir.Receipt, error) {
	receipt, err := r.base.limiter.ParseReceipt(text)
	if !errors.Is(err, weir.ErrForeignReceipt) {
		return receipt, err
	}
	for _, t := range r.series {
		if receipt, err := t.limiter.ParseReceipt(text); err == nil {
			return receipt, nil
		}
	}
	return receipt, err
}
