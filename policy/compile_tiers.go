package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"strings"

	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/yamlfile"
)

func (l *limitReader) plans() {
	r, spec := l.rule, &l.spec.Plans
	if !spec.Given() {
		return
	}
	if spec.From.Given() {
		from := l.source(spec.From, r, "plans")
		if r.planFrom = &from; from.kind != kindHeader && from.kind != kindValue {
			l.Errorf(spec.From.Pos, "clients could choose their own plan there: use header:NAME, set by a trusted proxy, or value:NAME")
		} else if from.kind == kindHeader && l.set.clients.Trusted == nil && !r.apiOnly {
			// No error, since callers of the API name the plan themselves.
			l.logger.Warn("a plan in a header counts only from trusted_proxies, and there are none", "rule", r.name)
		}
	} else if !r.apiOnly {
		l.Errorf(spec.Pos, "plans does not say where a request's plan is: add from: header:X-Plan")
	}
	if spec.Limits == nil {
		l.Errorf(spec.Pos, "plans has no limits: add some, as in limits: {pro: 1000/min}")
	}
	r.plans = map[string]*tier{}
	for _, plan := range spec.Limits {
		name := strings.ToLower(strings.TrimSpace(plan.Key.Value))
		if name == "" || r.plans[name] != nil {
			l.Errorf(plan.Key.Pos, "each plan needs a name of its own, whatever its letter case: rename this one")
		}
		r.plans[name] = l.tier(plan.Value)
	}
}

// overrides never quotes a key, since it may be a secret.
func (l *limitReader) overrides() {
	r, o := l.rule, &l.rule.overrides
	if len(l.spec.Overrides) > 0 && r.key[0].kind == kindGlobal {
		l.Errorf(l.spec.Overrides[0].Key.Pos, "a global rule has only one key: remove overrides, or change key")
		return
	}
	first := make(map[any]yamlfile.Pos, len(l.spec.Overrides))
	for _, e := range l.spec.Overrides {
		t := l.tier(e.Value)
		key := l.overridden(e.Key)
		if key == nil {
			continue
		}
		if first[key].Given() {
			l.Errorf(e.Key.Pos, "this key is another spelling of the one on line %d: remove one of the two", first[key].Line)
		}
		first[key] = e.Key.Pos
		switch key := key.(type) {
		case string:
			put(&o.keys, key, t)
		case [sha256.Size]byte:
			put(&o.hashes, key, t)
		case netip.Prefix:
			o.nets.add(key, t)
		}
	}
}

// overridden returns the stored key, hash or network that an override names, or
// nil after a fault.
func (l *limitReader) overridden(t text) any {
	const hashed = "sha256:"
	r := l.rule
	if len(t.Value) >= len(hashed) && strings.EqualFold(t.Value[:len(hashed)], hashed) {
		var sum [sha256.Size]byte
		digits, err := hex.DecodeString(t.Value[len(hashed):])
		if err != nil || len(digits) != len(sum) {
			l.Errorf(t.Pos, "sha256: takes 64 hexadecimal digits, as printed by: printf %%s KEY | sha256sum")
			return nil
		}
		copy(sum[:], digits)
		return sum
	}
	if r.byAddress() {
		p, err := clientip.ParsePrefix(strings.TrimPrefix(t.Value, "ip:"))
		if bits := l.set.clients.IPv6Bits; err == nil && p.Addr().Is6() && p.Bits() > bits {
			return netip.PrefixFrom(p.Addr(), bits).Masked() // the whole client
		}
		if err == nil {
			return p
		}
		if !r.apiOnly {
			l.Errorf(t.Pos, "the rule is keyed by ip, and this is no address or network: correct it, or set the rule's key")
			return nil
		}
	}
	if t.Value == "" || len(r.key) > 1 && strings.Count(t.Value, "|") != len(r.key)-1 && !isStored(t.Value) {
		l.Errorf(t.Pos, "an override needs a value for each part of the key (%s), joined by |", r.Key())
		return nil
	}
	key, _ := r.locateTyped(t.Value)
	return key
}

func isStored(key string) bool { return strings.HasPrefix(key, "ip:") || storedID.MatchString(key) }

func put[K comparable](m *map[K]*tier, key K, t *tier) {
	if *m == nil {
		*m = map[K]*tier{}
	}
	(*m)[key] = t
}
