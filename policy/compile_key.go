package policy

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/yamlfile"
)

const maxKeyParts = 16

func (c *compiler) key(r *Rule, spec *ruleSpec) {
	c.notEmpty(spec.Pos, "key", spec.Key != nil, len(spec.Key))
	reveal := c.Bool(spec.Reveal, "reveal")
	for i, t := range spec.Key {
		if i == maxKeyParts {
			c.Errorf(t.Pos, "a key has at most %d parts", maxKeyParts)
			break
		}
		s := c.source(t, r, "key")
		switch {
		case s.kind == kindGlobal && len(spec.Key) > 1:
			c.Errorf(t.Pos, "global is a whole key: remove it from the list")
		case s.kind.inBody() && c.decisionsOnly && !r.apiOnly:
			c.Errorf(t.Pos, "this key needs the request's body, which forward auth never sees: run with --upstream, or use an api_only rule")
		}
		r.key, r.secret = append(r.key, s), r.secret || s.kind.secret() && !reveal
	}
	if r.key == nil {
		r.keyByAddress()
	}
}

// source reads "ip", "header:X-API-Key" and the like.
func (c *compiler) source(t text, r *Rule, use string) source {
	word, name, _ := strings.Cut(t.Value, ":")
	word, name = strings.ToLower(strings.TrimSpace(word)), strings.TrimSpace(name)
	i := slices.Index(kindNames, word)
	if i < 0 {
		if near := yamlfile.Closest(word, kindNames); near != "" {
			c.Errorf(t.Pos, "unknown source %q: did you mean %q?", word, near)
		} else {
			c.Errorf(t.Pos, "unknown source: use ip, global, path, method, host, header:NAME, query:NAME, cookie:NAME, form:NAME, json:NAME or value:NAME")
		}
		return source{field: field{kind: kindValue}}
	}
	s := source{field: field{kind(i), strings.ToLower(name)}, what: "The field " + name}
	switch {
	case s.kind.named() && name == "":
		c.Errorf(t.Pos, "%s needs a name: write %[1]s:NAME", word)
	case !s.kind.named() && name != "":
		c.Errorf(t.Pos, "%s takes no name: write only %[1]s", word)
	case s.kind == kindHeader:
		s.name, s.what = c.headerName(text{Pos: t.Pos, Value: name}), "The header "+name
	case s.kind == kindCookie:
		s.what = "The cookie " + name
	case s.kind == kindValue:
		if s.value = c.values[s.name]; s.value == nil && !c.missingValues && !r.apiOnly {
			c.Errorf(t.Pos, "nothing supplies this value: pass policy.WithValue(%q, …) in Go, or use a header or an api_only rule", name)
		}
	default:
		s.name = dotted(s.name)
	}
	addNeed(&r.needs, s.field, use)
	return s
}

func addNeed(needs *[]Need, f field, use string) {
	need := Need{kindNames[f.kind], f.name, use}
	if f.kind != kindGlobal && !slices.Contains(*needs, need) {
		*needs = append(*needs, need)
	}
}
