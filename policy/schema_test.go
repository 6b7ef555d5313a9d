package policy

import (
	"encoding/json"
	"flag"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/weir/weir"
)

var update = flag.Bool("update", false, "rewrite schema.json and the golden files")

// golden compares got with a committed file.
func golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		write(t, path, got)
	}
	if read(t, path) != got {
		t.Errorf("%s is out of date; run go test ./policy -update. It should be:\n%s", path, got)
	}
}

type object = map[string]any

// shapes describes single values, by their fields' is tag.
func shapes() map[string]object {
	var algorithms, plain, named []string
	for a := range weir.Concurrency + 1 {
		algorithms = append(algorithms, a.String())
	}
	for k, name := range kindNames {
		if kind(k).named() {
			named = append(named, name)
		} else {
			plain = append(plain, name)
		}
	}
	return map[string]object{
		"":          {"type": "string"},
		"any":       {"type": []string{"string", "number", "boolean"}},
		"integer":   {"type": "integer", "minimum": 0},
		"boolean":   {"type": "boolean"},
		"limit":     {"type": []string{"string", "integer"}, "pattern": "^([0-9]|unlimited$)"},
		"algorithm": {"enum": algorithms},
		"key":       {"anyOf": []object{{"enum": plain}, {"type": "string", "pattern": "^(" + strings.Join(named, "|") + "):."}}},
	}
}

// describe mirrors what yamlfile.Decode accepts for a type.
func describe(t reflect.Type, is string, defs object) object {
	switch {
	case t == reflect.TypeFor[text]():
		return shapes()[is]
	case t.Kind() == reflect.Slice && strings.HasPrefix(t.Elem().Name(), "Entry["):
		return object{"type": []string{"object", "null"}, "additionalProperties": describe(t.Elem().Field(1).Type, is, defs)}
	case t.Kind() == reflect.Slice:
		item := describe(t.Elem(), is, defs)
		return object{"anyOf": []object{item, {"type": []string{"array", "null"}, "items": item}}}
	}
	properties, required := object{}, []string{}
	for _, f := range reflect.VisibleFields(t) {
		if name, option, _ := strings.Cut(f.Tag.Get("yaml"), ","); name != "" && name != "-" {
			property := describe(f.Type, f.Tag.Get("is"), defs)
			property["description"], properties[name] = f.Tag.Get("doc"), property
			if option == "required" {
				required = append(required, name)
			}
		}
	}
	def := object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
	if short, ok := t.FieldByName("Short"); ok {
		def = object{"anyOf": []object{shapes()[short.Tag.Get("is")], def}}
	}
	name := strings.TrimSuffix(t.Name(), "Spec")
	defs[name] = def
	return object{"$ref": "#/$defs/" + name}
}

func TestSchemaIsCurrent(t *testing.T) {
	defs := object{}
	schema := describe(reflect.TypeFor[fileSpec](), "", defs)
	schema["$schema"], schema["title"], schema["$defs"] = "https://json-schema.org/draft/2020-12/schema", "Weir policy", defs
	out, err := json.MarshalIndent(schema, "", "  ")
	must(t, err)
	golden(t, "schema.json", string(out)+"\n")
}

func TestSchemaAgreesWithParser(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("schema.json")
	must(t, err)
	for sample, valid := range map[string]bool{
		read(t, "../cmd/weir/starter.yaml"):                  true,
		read(t, "testdata/full.yaml"):                        true,
		"exempt:\nrules: []":                                 true,
		"exempt: []":                                         false,
		"rules: [{name: a}]":                                 false,
		"rules: [{name: a, limit: 1/s, brust: 1}]":           false,
		"rules: [{name: a, limit: lots}]":                    false,
		"rules: [{name: a, limit: 1/s, burst: many}]":        false,
		"rules: [{name: a, limit: 1/s, key: header}]":        false,
		"rules: [{name: a, limit: 1/s, algorithm: leaky}]":   false,
		"rules: [{name: a, limit: 1/s, match: {url: /}}]":    false,
		"rules: [{name: a, limit: 1/s, overrides: {a: []}}]": false,
	} {
		var doc any
		must(t, yaml.Unmarshal([]byte(sample), &doc))
		_, parsed := Parse([]byte(sample), AllowMissingValues())
		if checked := schema.Validate(doc); (checked == nil) != valid || (parsed == nil) != valid {
			t.Errorf("%s\nwant valid = %v\nschema: %v\nparser: %v", sample, valid, checked, parsed)
		}
	}
}
