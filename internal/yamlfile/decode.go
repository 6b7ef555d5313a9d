package yamlfile

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Text is a single value as it was written, be it a word, a number or a date.
type Text struct {
	Pos
	Value string
}

// Entry is one line of a map whose keys the user chooses. A map decodes into a
// slice of them, in the file's order.
type Entry[T any] struct {
	Key   Text
	Value T
}

func (*Entry[T]) isEntry() {}

var (
	textType  = reflect.TypeFor[Text]()
	entryType = reflect.TypeFor[interface{ isEntry() }]()
)

// Decode fills the struct that v points to from the file, noting each fault
// and going on. It knows these types:
//
//   - Text.
//   - A struct, whose fields are named by yaml tags. An embedded Pos gets its
//     place. If it has a Text field named Short, tagged "-", a single value may
//     stand for the struct and goes there.
//   - A slice of Entry, for a map.
//   - Any other slice, for a list or a single item. It is nil only if absent.
//
// Unknown and repeated fields are faults, as is one that is tagged ",required"
// and left blank; an absent one is the caller's to report. Merge keys (<<) work.
func (f *File) Decode(v any) {
	f.layouts = map[reflect.Type]layout{}
	f.decode(f.Root, reflect.ValueOf(v).Elem(), "the file")
}

func (f *File) decode(n *yaml.Node, v reflect.Value, what string) {
	switch {
	case f.full():
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		if reflect.PointerTo(v.Type().Elem()).Implements(entryType) {
			f.decodeMap(n, v, what)
		} else {
			f.decodeList(n, v, what)
		}
	case v.Type() == textType:
		*v.Addr().Interface().(*Text) = f.text(n, what)
	default:
		f.decodeStruct(n, v, what)
	}
}

// text gives even a faulty value its place, so that Errorf drops what the
// caller goes on to say about it.
func (f *File) text(n *yaml.Node, what string) Text {
	switch {
	case isNull(n):
		f.reject(n, "%s has no value: write one after the colon and a space", what)
	case n.Kind != yaml.ScalarNode:
		f.reject(n, "%s takes a single value here, not a list or a map: remove the brackets, or any space after a colon in it", what)
	}
	return Text{At(n), n.Value}
}

// grow adds an element to a slice, and returns it.
func grow(slice reflect.Value) reflect.Value {
	slice.Grow(1)
	slice.SetLen(slice.Len() + 1)
	return slice.Index(slice.Len() - 1)
}

func (f *File) decodeList(n *yaml.Node, v reflect.Value, what string) {
	if n.Kind != yaml.SequenceNode {
		if !isNull(n) {
			f.decode(n, grow(v), what)
		}
		return
	}
	for i := 0; i < len(n.Content) && !f.full(); i++ {
		f.decode(n.Content[i], grow(v), what)
	}
}

func (f *File) decodeMap(n *yaml.Node, v reflect.Value, what string) {
	if isNull(n) {
		return
	}
	what = "an entry of " + what
	f.pairs(n, what, map[string]Pos{}, func(key Text, value *yaml.Node) {
		entry := grow(v)
		*entry.Field(0).Addr().Interface().(*Text) = key
		f.decode(value, entry.Field(1), what)
	})
}

func (f *File) decodeStruct(n *yaml.Node, v reflect.Value, what string) {
	if pos := v.FieldByName("Pos"); pos.IsValid() {
		*pos.Addr().Interface().(*Pos) = At(n)
	}
	if short := v.FieldByName("Short"); short.IsValid() && n.Kind == yaml.ScalarNode {
		f.decode(n, short, what)
		return
	}
	names, fields := f.layout(v.Type())
	if n.Kind != yaml.MappingNode {
		f.reject(n, "%s takes fields, each written as name: value; they are %s", what, strings.Join(names, ", "))
		return
	}
	f.pairs(n, what, map[string]Pos{}, func(key Text, value *yaml.Node) {
		name := key.Value
		if fields[name].index == nil {
			if name = Closest(name, names); name == "" {
				// Not quoted: it may be a secret key that slipped out of its map.
				f.Errorf(key.Pos, "unknown field in %s: check its indentation, or use one of %s", what, strings.Join(names, ", "))
				return
			}
			// Read on as if it were mended, to find the faults inside it.
			f.Errorf(key.Pos, "unknown field %q: did you mean %q?", key.Value, name)
		}
		if fields[name].required && isNull(value) {
			f.text(value, name)
		}
		f.decode(value, v.FieldByIndex(fields[name].index), name)
	})
}

// layout is a struct's fields, by their names in the file.
type layout struct {
	names  []string
	fields map[string]field
}

type field struct {
	index    []int
	required bool
}

func (f *File) layout(t reflect.Type) ([]string, map[string]field) {
	l, known := f.layouts[t]
	if !known {
		l.fields = map[string]field{}
		for _, visible := range reflect.VisibleFields(t) {
			if name, option, _ := strings.Cut(visible.Tag.Get("yaml"), ","); name != "" && name != "-" {
				l.names, l.fields[name] = append(l.names, name), field{visible.Index, option == "required"}
			}
		}
		f.layouts[t] = l
	}
	return l.names, l.fields
}

// pairs visits a map's entries, and then those it merges in and does not have.
func (f *File) pairs(n *yaml.Node, what string, seen map[string]Pos, visit func(Text, *yaml.Node)) {
	if n.Kind != yaml.MappingNode {
		f.reject(n, "%s must be written as name: value, with a space after the colon", what)
		return
	}
	var merged []*yaml.Node
	own := make(map[string]Pos, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := f.text(pair[0], what), pair[1]
		switch {
		case f.full():
			return
		case own[key.Value].Given():
			f.Errorf(key.Pos, "this is already given on line %d: remove one of the two", own[key.Value].Line)
			continue
		case pair[0].ShortTag() != "!!merge":
			if !seen[key.Value].Given() {
				seen[key.Value] = key.Pos
				visit(key, value)
			}
		case value.Kind == yaml.SequenceNode:
			merged = value.Content
		default:
			merged = pair[1:]
		}
		own[key.Value] = key.Pos
	}
	for _, m := range merged {
		f.pairs(m, what, seen, visit)
	}
}

// Bool reads true or false, yes or no, on or off, in any letter case. An absent
// value is false.
func (f *File) Bool(t Text, what string) bool {
	switch strings.ToLower(t.Value) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		if t.Given() {
			f.Errorf(t.Pos, "%s must be true or false", what)
		}
	}
	return false
}

// Int reads a whole number from least to most. If the value is absent or
// faulty it returns otherwise.
func (f *File) Int(t Text, what string, least, most, otherwise int64) int64 {
	if !t.Given() {
		return otherwise
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(strings.TrimSpace(t.Value), "_", ""), 10, 64)
	if err != nil || n < least || n > most {
		f.Errorf(t.Pos, "%s must be a whole number from %d to %d", what, least, most)
		return otherwise
	}
	return n
}
