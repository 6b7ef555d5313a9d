package envoy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/weir/weir/internal/glob"
	"github.com/weir/weir/internal/watch"
	"github.com/weir/weir/internal/yamlfile"
)

// config is what one reading of the files says.
type config struct {
	domains     map[string]*node
	rules       []*rule
	named       map[string]*rule
	warnings    []string
	toldUnknown sync.Once
}

// IsConfig reports whether path is meant for [Load] rather than as a policy: a
// directory, or a file with a domain or descriptors.
func IsConfig(path string) bool {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return true
	}
	f, err := yamlfile.Read(path)
	if err != nil || f.Root.Kind != yaml.MappingNode {
		return false
	}
	for pair := range slices.Chunk(f.Root.Content, 2) {
		if slices.Contains(rootFields, pair[0].Value) {
			return true
		}
	}
	return false
}

// readConfig reads every file whatever its extension, as upstream does, since a
// ConfigMap's keys need have none.
func readConfig(path string, mergeDomains bool) (*config, error) {
	names, err := watch.Files(path)
	if err != nil {
		return nil, err
	}
	c := &config{domains: map[string]*node{}, named: map[string]*rule{}}
	if len(names) == 0 {
		c.warnings = append(c.warnings, path+" holds no files, so nothing is limited")
	}
	var faults []error
	for _, name := range names {
		f, err := yamlfile.Read(name)
		if err == nil {
			reader{f, c}.root(mergeDomains)
			err = f.Err()
		}
		faults = append(faults, err)
	}
	return c, errors.Join(faults...)
}

func (r reader) root(mergeDomains bool) {
	f := r.fields(r.Root, "the file", rootFields)
	if f == nil {
		return
	}
	name := r.text(f, "domain")
	at := cmp.Or(name.Pos, yamlfile.At(r.Root))
	domain := &node{name: name.Value, origin: r.where(at)}
	switch first := r.config.domains[name.Value]; {
	case name.Value == "":
		r.Errorf(at, "the file needs a domain, the same as in Envoy's rate limit filter")
	case first == nil:
		r.config.domains[name.Value] = domain
	case mergeDomains:
		domain = first
	default:
		r.Errorf(at, "domain %q is already at %s: join the files, or pass --envoy-merge-domains", name.Value, first.origin)
	}
	for _, n := range r.list(f, "descriptors") {
		r.descriptor(n, name.Value, domain, nil)
	}
}

func (r reader) descriptor(n *yaml.Node, domain string, parent *node, above []step) {
	f := r.fields(n, "a descriptor", descriptorFields)
	if f == nil {
		return
	}
	key := r.text(f, "key")
	at := cmp.Or(key.Pos, yamlfile.At(n))
	s := step{key: key.Value, value: r.text(f, "value").Value, shared: r.flag(f, "share_threshold"), labelled: r.flag(f, "value_to_metric")}
	child := &node{name: s.String(), shared: s.shared, origin: r.where(at)}
	if strings.Contains(child.name, "*") {
		child.pattern = glob.New(child.name)
	} else if s.shared {
		r.Errorf(yamlfile.At(f["share_threshold"]), "share_threshold needs a value with a * in it")
	}
	switch first := parent.children[child.name]; {
	case s.key == "":
		r.Errorf(at, "a descriptor needs a key")
	case first != nil:
		r.Errorf(at, "a descriptor with this key and value is already at %s: join the two", first.origin)
	default:
		parent.add(child)
	}

	path := append(slices.Clone(above), s)
	rule := &rule{domain: domain, path: slices.Clone(path), shadow: r.flag(f, "shadow_mode"), quota: r.flag(f, "quota_mode")}
	if r.flag(f, "detailed_metric") {
		for i := range rule.path {
			rule.path[i].labelled = true
		}
	}
	if n := f["metadata"]; n != nil {
		if rule.metadata, _ = r.plain(n).(map[string]any); rule.metadata == nil {
			r.Errorf(yamlfile.At(n), "metadata takes a map, each entry written as name: value")
		}
	}
	if n := f["rate_limit"]; n != nil {
		r.rateLimit(n, rule)
		r.config.add(rule)
		child.rule = rule
	}
	for _, n := range r.list(f, "descriptors") {
		r.descriptor(n, domain, child, path)
	}
}

// add names a rule. Dots in values can make two paths read alike.
func (c *config) add(r *rule) {
	r.name = r.domain
	for _, s := range r.path {
		r.name += "." + s.String()
	}
	for c.named[r.name] != nil {
		r.name = fmt.Sprintf("%s#%d", r.name, len(c.rules)+1)
	}
	c.rules, c.named[r.name] = append(c.rules, r), r
}

// startedAfresh returns the rules that cannot carry on from their use under old.
func (c *config) startedAfresh(old *config) (names []string) {
	for _, r := range c.rules {
		was := old.named[r.name]
		if was != nil && !was.limit.Unlimited && !r.limit.Unlimited && (was.limit.Algorithm != r.limit.Algorithm || was.limit.Per != r.limit.Per) {
			names = append(names, r.name)
		}
	}
	return names
}
