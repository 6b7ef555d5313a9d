// Package yamlfile reads configuration files so that every fault can be
// reported with its line and column.
//
// Parse a file, Decode it into structs of Text, check their meaning with
// Errorf, and return Err. The package's own messages never quote a value or a
// map's key, since those may be secrets.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Bounds on a file. The first and last count what aliases expand to.
const (
	maxBytes = 16 << 20
	maxDepth = 64
	maxNodes = 2_000_000
)

// File is a parsed file and the faults found in it.
type File struct {
	Name string
	// Root is the file's one document, with each alias replaced by its target.
	// It is an empty map if the file holds nothing.
	Root *yaml.Node

	errs       Errors
	unreadable []Pos
	layouts    map[reflect.Type]layout
}

// At returns where a node is.
func At(n *yaml.Node) Pos { return Pos{n.Line, n.Column} }

// Read reads and parses the file at path.
func Read(path string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(in, maxBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse parses UTF-8, or UTF-16 with a byte order mark. Its error is Errors.
func Parse(name string, data []byte) (*File, error) {
	start := Pos{1, 1}
	f := &File{Name: name}
	if len(data) > maxBytes {
		f.Errorf(start, "the file is larger than %d MiB", maxBytes>>20)
		return nil, f.Err()
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); f.errs == nil; {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			break
		}
		switch {
		case err != nil:
			f.syntaxError(data, err)
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case f.Root != nil:
			f.Errorf(At(&doc), "a second document begins here: remove the --- and join the two")
		default:
			(&expansion{file: f}).walk(&doc, 0)
			f.Root = doc.Content[0]
		}
	}
	if f.errs != nil {
		return nil, f.Err()
	}
	if f.Root == nil {
		f.Root = &yaml.Node{Kind: yaml.MappingNode, Line: start.Line, Column: start.Column}
	}
	return f, nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// expansion resolves aliases, and measures the file as if they were written out.
type expansion struct {
	file         *File
	nodes, bytes int
}

func (e *expansion) walk(n *yaml.Node, depth int) {
	e.nodes, e.bytes = e.nodes+1, e.bytes+len(n.Value)
	switch {
	case depth > maxDepth:
		e.file.Errorf(At(n), "nested more than %d deep, or an alias contains itself", maxDepth)
	case e.nodes > maxNodes || e.bytes > maxBytes:
		e.file.Errorf(At(n), "with its aliases written out, the file has more than %d values or %d MiB", maxNodes, maxBytes>>20)
	}
	for i := 0; i < len(n.Content) && e.file.errs == nil; i++ {
		if n.Content[i].Kind == yaml.AliasNode {
			n.Content[i] = n.Content[i].Alias
		}
		e.walk(n.Content[i], depth+1)
	}
}

const quoteStar = `put a value that begins with * in quotes, as in "*.php"`

// syntaxFixes gives the usual cause of the parser's messages.
var syntaxFixes = []struct{ message, fix string }{
	{"cannot start any token", "indent with spaces, not tabs, and put a value that begins with @, % or ` in quotes"},
	{"tab character", "indent with spaces, not tabs"},
	{"mapping values are not allowed", "check the indentation, and write header:Name with no space after the colon"},
	{"expected key", "line this up with the fields above it"},
	{"expected '-'", "line this up with the list above it"},
	{"expected ':'", "write name: value, with a space after the colon"},
	{"expected ',' or", "close the bracket, or put a value that holds brackets or commas in quotes"},
	{"end of stream", "close the quote"},
	{"alphabetic or numeric", quoteStar},
	{"unknown alias", "define the anchor first, or " + quoteStar},
}

func (f *File) syntaxError(data []byte, err error) {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		f.Errorf(Pos{1, 1}, "not valid YAML: %v", err)
		return
	}
	at, message := Pos{load.Mark.Line, load.Mark.Column}, load.Message
	switch {
	case load.Stage == "reader": // knows only the offset
		at = locate(data, min(load.Mark.Index, len(data)))
		message += ": save the file as UTF-8 text"
	case strings.HasPrefix(message, "unknown anchor"):
		message = "unknown alias" // without its name, which may be a secret
	case strings.Contains(message, "expected ':'") && load.ContextMark.Line > 0: // noticed a line late
		at = Pos{load.ContextMark.Line, load.ContextMark.Column}
	case load.ContextMark.Line > 0 && load.ContextMark.Line != at.Line:
		message += fmt.Sprintf(" (%s from line %d)", load.ContextMsg, load.ContextMark.Line)
	}
	if i := bytes.Index(data, []byte(":\u00a0")); i >= 0 { // as pasted from a web page
		if space := locate(data, i+1); space.Line == at.Line || space.Line == at.Line-1 {
			at, message = space, "a no-break space follows the colon: type an ordinary space"
		}
	}
	for _, s := range syntaxFixes {
		if strings.Contains(message, s.message) {
			message += ": " + s.fix
			break
		}
	}
	f.Errorf(Pos{max(at.Line, 1), max(at.Column, 1)}, "not valid YAML: %s", message)
}

func locate(data []byte, offset int) Pos {
	return Pos{bytes.Count(data[:offset], []byte("\n")) + 1, offset - bytes.LastIndexByte(data[:offset], '\n')}
}
