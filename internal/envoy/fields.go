package envoy

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weir/weir/internal/yamlfile"
)

// The fields of each part of a file.
var (
	rootFields       = []string{"domain", "descriptors"}
	descriptorFields = []string{
		"key", "value", "rate_limit", "descriptors", "metadata",
		"shadow_mode", "quota_mode", "detailed_metric", "value_to_metric", "share_threshold",
	}
	upstreamLimitFields = []string{"unit", "requests_per_unit", "unlimited", "name", "replaces"}
	addedLimitFields    = []string{"algorithm", "burst", "period"}
	limitFields         = slices.Concat(upstreamLimitFields, addedLimitFields)
	upstreamFields      = slices.Concat(rootFields, descriptorFields, upstreamLimitFields)
)

const maxWarnings = 100

// reader reads one file. It forgives what upstream does, and yamlfile's Decode
// does not: fields that are empty, repeated or in the wrong place.
type reader struct {
	*yamlfile.File
	config *config
}

// fields is a part of a file, without its empty fields.
type fields map[string]*yaml.Node

func (r reader) where(at yamlfile.Pos) string {
	return fmt.Sprintf("%s:%d:%d", r.Name, at.Line, at.Column)
}

func (r reader) warn(at yamlfile.Pos, format string, args ...any) {
	// An alias leads to the same place again.
	if warning := r.where(at) + ": " + fmt.Sprintf(format, args...); len(r.config.warnings) < maxWarnings && !slices.Contains(r.config.warnings, warning) {
		r.config.warnings = append(r.config.warnings, warning)
	}
}

// fields returns nil, having noted the fault, if n is not a map.
func (r reader) fields(n *yaml.Node, what string, known []string) fields {
	if n.Kind != yaml.MappingNode {
		r.Errorf(yamlfile.At(n), "%s takes fields, each written as name: value; they are %s", what, strings.Join(known, ", "))
		return nil
	}
	found := fields{}
	r.pairs(n, func(key, value *yaml.Node) {
		switch name, at := key.Value, yamlfile.At(key); {
		case slices.Contains(known, name):
			if found[name] = value; value.ShortTag() == "!!null" {
				delete(found, name)
			}
		case slices.Contains(upstreamFields, name):
			r.warn(at, "%s has no effect in %s: check its indentation", name, what)
		case slices.Contains(addedLimitFields, name):
			r.Errorf(at, "%s belongs inside rate_limit: check its indentation", name)
		case yamlfile.Closest(name, known) != "":
			r.Errorf(at, "unknown field %q: did you mean %q?", name, yamlfile.Closest(name, known))
		default:
			r.Errorf(at, "unknown field %q in %s: use one of %s", name, what, strings.Join(known, ", "))
		}
	})
	return found
}

// pairs visits a map's entries so that each overrules those before it: first
// the ones that it merges in with <<, then its own.
func (r reader) pairs(n *yaml.Node, visit func(key, value *yaml.Node)) {
	var own [][]*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].ShortTag() != "!!merge" {
			own = append(own, pair)
			continue
		}
		merged := pair[1:]
		if pair[1].Kind == yaml.SequenceNode {
			merged = pair[1].Content
		}
		for _, m := range slices.Backward(merged) {
			if m.Kind != yaml.MappingNode {
				r.Errorf(yamlfile.At(pair[0]), "<< takes a map, or a list of maps")
				continue
			}
			r.pairs(m, visit)
		}
	}
	lines := map[string]int{}
	for _, pair := range own {
		key := pair[0]
		if line, again := lines[key.Value]; again {
			r.warn(yamlfile.At(key), "this %s overrules the one on line %d: is a dash missing?", key.Value, line)
		}
		lines[key.Value] = key.Line
		visit(key, pair[1])
	}
}

// text returns a single value as it was written, or the zero Text.
func (r reader) text(f fields, name string) yamlfile.Text {
	n := f[name]
	if n == nil {
		return yamlfile.Text{}
	}
	if n.Kind != yaml.ScalarNode {
		r.Errorf(yamlfile.At(n), "%s takes a single value, not a list or a map: put it in quotes", name)
		return yamlfile.Text{Value: "?"} // which draws no second complaint
	}
	return yamlfile.Text{Pos: yamlfile.At(n), Value: n.Value}
}

// flag and count follow YAML 1.1, as upstream does: y is true, and 010 is 8.
func (r reader) flag(f fields, name string) bool {
	t := r.text(f, name)
	if short := strings.ToLower(t.Value); short == "y" || short == "n" {
		return short == "y"
	}
	return r.Bool(t, name)
}

func (r reader) count(f fields, name string, least int64) uint32 {
	t := r.text(f, name)
	if n, err := strconv.ParseInt(t.Value, 0, 64); err == nil {
		t.Value = strconv.FormatInt(n, 10)
	}
	return uint32(r.Int(t, name, least, math.MaxUint32, 0))
}

func (r reader) list(f fields, name string) []*yaml.Node {
	n := f[name]
	if n == nil {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		r.Errorf(yamlfile.At(n), "%s takes a list: begin each item with a dash", name)
		return nil
	}
	return n.Content
}

// plain turns metadata into values that JSON and protobuf can both hold.
func (r reader) plain(n *yaml.Node) any {
	switch n.Kind {
	case yaml.MappingNode:
		values := map[string]any{}
		r.pairs(n, func(key, value *yaml.Node) { values[key.Value] = r.plain(value) })
		return values
	case yaml.SequenceNode:
		values := make([]any, len(n.Content))
		for i, item := range n.Content {
			values[i] = r.plain(item)
		}
		return values
	}
	switch n.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(n.Value, "true")
	case "!!int", "!!float":
		var number float64
		if n.Decode(&number) == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
			return number
		}
	}
	return n.Value
}
