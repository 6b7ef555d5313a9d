package dashboard

import (
	"maps"
	"slices"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/door"
)

// Source lists the rules now in force. It is called for each request, so the
// dashboard follows reloads. [Policy] and [Limiters] make the usual ones.
type Source func() []Rule

// Rule is a limit that the dashboard shows. Name and Limiter are required.
type Rule struct {
	// Name is the one that was given to [Dashboard.Observer].
	Name string
	// Limiter holds the rule's usual limit.
	Limiter *weir.Limiter
	// Shadow says that the rule only reports.
	Shadow bool
	// KeyedBy tells the operator what to look up, such as "ip".
	KeyedBy string
	// Keys returns the stored keys that an operator's text may stand for. The
	// first that is in use is taken, or else the first. Without Keys, the text
	// is the key.
	Keys func(text string) []string
	// Plans returns the limiters that a stored key may meet, by the name of
	// their plan; the usual one's is "". Without Plans, that is Limiter alone.
	Plans func(key string) map[string]*weir.Limiter

	// plain says that only the limiter's decisions tell whether it is a shadow.
	plain bool
}

// Limiters is the Source for plain limiters, each a rule under its own name.
// Further limiters of one name, as made by [weir.Limiter.With], are its plans.
//
// A key can be looked up as it is stored, or by the header value or address
// that package httplimit made it from.
func Limiters(limiters ...*weir.Limiter) Source {
	var rules []Rule
	named := map[string][]*weir.Limiter{}
	for _, l := range limiters {
		name := l.Name()
		if named[name] = append(named[name], l); len(named[name]) > 1 {
			continue
		}
		rules = append(rules, Rule{Name: name, Limiter: l, plain: true, Keys: spellings, Plans: func(string) map[string]*weir.Limiter {
			plans := map[string]*weir.Limiter{"": l}
			for _, plan := range named[name][1:] {
				plans[plan.Limit().String()] = plan
			}
			return plans
		}})
	}
	return func() []Rule { return rules }
}

// spellings lists the keys that httplimit's options make of text.
func spellings(text string) []string {
	keys := []string{text, weir.SecretKey(text)}
	if addr := clientip.Parse(text); addr.IsValid() {
		client := new(clientip.Resolver).Key(addr)
		keys = append(keys, client, door.AddressKey(client))
	}
	return keys
}

type plan struct {
	name    string
	limiter *weir.Limiter
}

// plans returns key's limiters, the usual one first.
func (r *Rule) plans(key string) []plan {
	var limiters map[string]*weir.Limiter
	if r.Plans != nil {
		limiters = r.Plans(key)
	}
	if len(limiters) == 0 {
		return []plan{{"", r.Limiter}}
	}
	var plans []plan
	for _, name := range slices.Sorted(maps.Keys(limiters)) {
		plans = append(plans, plan{name, limiters[name]})
	}
	return plans
}
