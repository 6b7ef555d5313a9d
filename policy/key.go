package policy

import (
	"crypto/sha256"
	"net/netip"
	"regexp"
	"strings"
	"sync"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/door"
)

// overrides gives some of a rule's keys their own limit.
type overrides struct {
	keys   map[string]*tier // by stored key
	hashes map[[sha256.Size]byte]*tier
	nets   networks[*tier] // for a rule keyed by address alone
	// met holds the stored keys that hashes have turned out to stand for, since
	// Peek may be given only those.
	met sync.Map
}

func (r *Rule) keyByAddress() {
	r.key = []source{{field: field{kind: kindIP}}}
	addNeed(&r.needs, r.key[0].field, "key")
}

func (r *Rule) byAddress() bool { return len(r.key) == 1 && r.key[0].kind == kindIP }

// locate finds a request's stored key and its limit.
func (r *Rule) locate(q *request) (key string, t *tier, err error) {
	var few [4]string
	parts, complete := few[:0], true
	for i := range r.key {
		part, err := r.key[i].read(q)
		if err != nil {
			return "", nil, err
		}
		parts, complete = append(parts, part), complete && part != ""
	}
	if complete {
		key, t = r.locateParts(parts, q.client.Addr)
	} else {
		key = door.AddressKey(q.client.Key)
		t = r.overrides.keys[key]
	}
	if from := r.planFrom; t == nil && from != nil && (from.kind != kindHeader || q.client.ViaProxy) {
		plan, _ := from.read(q) // of two different plans, neither counts
		t = r.plan(plan)
	}
	return key, t.or(r.base), nil
}

var partUnescaper = strings.NewReplacer(`%25`, `%`, `%7C`, `|`)

// locateText finds the stored key and the override, if any, for a value that is
// given as text. No text can pass for a stored "id:" or "ip:" key.
func (r *Rule) locateText(text string) (key string, override *tier) {
	parts := []string{text}
	if len(r.key) > 1 {
		split := strings.SplitN(text, "|", len(r.key)+1)
		for i := range split {
			split[i] = partUnescaper.Replace(split[i])
		}
		if len(split) != len(r.key) {
			return r.locateParts(parts, netip.Addr{})
		}
		parts = split
	}
	var addr netip.Addr
	for i := range parts {
		if r.key[i].kind != kindIP {
			parts[i] = r.key[i].normalize(parts[i])
		} else if addr = parseClient(parts[i], &r.set.clients); addr.IsValid() {
			parts[i] = r.set.clients.Key(addr)
		}
	}
	return r.locateParts(parts, addr)
}

// locateParts finds the stored key and the override, if any, for a key's values.
func (r *Rule) locateParts(parts []string, addr netip.Addr) (key string, override *tier) {
	o := &r.overrides
	text := parts[0]
	if len(parts) > 1 && (!r.secret || o.hashes != nil) {
		text = weir.Key(parts...)
	}
	if r.secret {
		key = weir.SecretKey(parts...)
	} else {
		key = door.ValueKey(text)
	}
	if override = o.keys[key]; override == nil && o.hashes != nil {
		if override = o.hashes[sha256.Sum256([]byte(text))]; override != nil {
			if _, met := o.met.Load(key); !met {
				o.met.Store(strings.Clone(key), override)
			}
		}
	}
	if override == nil && o.nets.sizes != nil {
		override = o.nets.find(addr)
	}
	return key, override
}

var storedID = regexp.MustCompile(`^id:[0-9a-f]{32}$`)

// locateTyped is locateText for an operator, who may also give a stored key.
func (r *Rule) locateTyped(text string) (key string, override *tier) {
	if r.key[0].kind == kindGlobal {
		return r.locateText(text)
	}
	if rest, ok := strings.CutPrefix(text, door.AddressKey("")); ok {
		addr := parseClient(rest, &r.set.clients)
		if addr.IsValid() && r.byAddress() {
			return r.locateText(rest)
		}
		if addr.IsValid() {
			key = door.AddressKey(r.set.clients.Key(addr))
			return key, r.overrides.keys[key]
		}
	}
	if !storedID.MatchString(text) {
		return r.locateText(text)
	}
	met, _ := r.overrides.met.Load(text)
	override, _ = met.(*tier)
	return text, r.overrides.keys[text].or(override)
}
