package dashboard

import (
	"slices"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/door"
	"github.com/weir/weir/policy"
)

// Source lists the rules now in force. It is called for each request, so the
// dashboard follows reloads. [Policy] and [Limiters] make the usual ones.
type Source func() []Rule

// Rule is a limit that the dashboard shows. In a Source of your own, Name and
// Limiter are required.
type Rule struct {
	// Name is the one that was given to [Dashboard.Observer].
	Name string
	// Limiter holds the rule's limit and its keys.
	Limiter *weir.Limiter
	// Shadow says that the rule only reports.
	Shadow bool
	// KeyedBy tells the operator what to look up, such as "ip".
	KeyedBy string
	// Keys returns the stored keys that an operator's text may stand for. The
	// first that is in use is taken, or else the first. Without Keys, the text
	// is the key.
	Keys func(text string) []string

	state ledger // if it is more than Limiter
	// plain says that only the limiter's decisions tell how it is used.
	plain bool
}

func (r *Rule) ledger() ledger {
	if r.state != nil {
		return r.state
	}
	return plans{r.Limiter}
}

// Policy is the Source for a policy's rules. A key can be looked up in any form
// that [policy.Rule.Peek] takes.
func Policy(p *policy.Policy) Source {
	return func() (rules []Rule) {
		for _, r := range p.Rules() {
			rules = append(rules, Rule{Name: r.Name(), Shadow: r.Shadow(), KeyedBy: r.Key(), state: policyRule{r, p}})
		}
		return rules
	}
}

// Limiters is the Source for plain limiters, each a rule under its own name.
// Further limiters of one name, as made by [weir.Limiter.With], are its plans.
//
// A key can be looked up as it is stored, or by the header value or address
// that package httplimit made it from.
func Limiters(limiters ...*weir.Limiter) Source {
	var rules []Rule
	named := map[string]plans{}
	for _, l := range limiters {
		named[l.Name()] = append(named[l.Name()], l)
		if len(named[l.Name()]) == 1 {
			rules = append(rules, Rule{Name: l.Name(), Limiter: l, Keys: spellings(false), plain: true})
		}
	}
	for i := range rules {
		rules[i].state = named[rules[i].Name]
	}
	return func() []Rule { return rules }
}

// spellings lists the keys that httplimit's options make of a text. Where keys
// are masked that form comes first, so that an unused secret is not shown back.
func spellings(masked bool) func(text string) []string {
	return func(text string) []string {
		keys := []string{text, weir.SecretKey(text)}
		if addr := clientip.Parse(text); addr.IsValid() {
			client := new(clientip.Resolver).Key(addr)
			return append(keys, client, door.AddressKey(client))
		}
		if masked && door.ValueKey(text) == text { // and so no stored form
			slices.Reverse(keys)
		}
		return keys
	}
}
