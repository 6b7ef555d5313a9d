package envoy

import (
	"strings"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"

	"github.com/weir/weir/internal/glob"
)

type entry = common.RateLimitDescriptor_Entry

// node is a domain, or one descriptor of a file.
//
// Like upstream, it knows its children by key and value joined with an
// underscore. Files can come to depend on that: a * in a key works, and
// "key: a_b" answers to the same requests as "key: a, value: b".
type node struct {
	name      string       // "key" or "key_value"
	origin    string       // its place in the files
	pattern   glob.Pattern // the name, if it has a *
	shared    bool         // all values that match the pattern use one counter
	rule      *rule
	children  map[string]*node
	wildcards []*node // the children that have a pattern, in file order
}

func (n *node) add(child *node) {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	n.children[child.name] = child
	if child.pattern != nil {
		n.wildcards = append(n.wildcards, child)
	}
}

// match returns the rule for a descriptor's entries, or nil. It appends to
// parts each key and the value that is counted under it.
func (n *node) match(entries []*entry, parts []string) (*rule, []string) {
	for _, e := range entries {
		key, value := e.GetKey(), e.GetValue()
		if n = n.child(key, value); n == nil {
			return nil, parts
		}
		if n.shared {
			value = strings.TrimPrefix(n.name, key+"_")
		}
		parts = append(parts, key, value)
	}
	return n.rule, parts
}

// child tries the exact value, then the wildcards, then the bare key.
func (n *node) child(key, value string) *node {
	var space [128]byte
	name := append(append(append(space[:0], key...), '_'), value...)
	if c := n.children[string(name)]; c != nil {
		return c
	}
	if len(n.wildcards) > 0 {
		text := string(name)
		for _, c := range n.wildcards {
			if c.pattern.Matches(text) {
				return c
			}
		}
	}
	return n.children[key]
}
