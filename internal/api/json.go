package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/weir/weir/internal/door"
)

const maxBody = 256 << 10

// route answers a request, or returns why it cannot.
type route func(http.ResponseWriter, *http.Request) error

func answering(serve route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			door.Fail(w, err)
		}
	}
}

func badRequest(format string, args ...any) error {
	return &door.RequestError{Status: http.StatusBadRequest, Detail: fmt.Sprintf(format, args...)}
}

// parser is a decoder that is used for body after body. Making one costs more
// than a decision does.
type parser struct {
	body    bytes.Buffer
	decoder *json.Decoder // reads body
}

// maxPooledBody keeps a rare large body from staying in memory.
const maxPooledBody = 8 << 10

var parsers = sync.Pool{New: func() any {
	p := new(parser)
	p.decoder = json.NewDecoder(&p.body)
	p.decoder.DisallowUnknownFields() // ignoring a misspelt cost would charge wrongly
	return p
}}

// read decodes the body as JSON whatever its Content-Type, so that curl -d works.
func read(w http.ResponseWriter, r *http.Request, v any) error {
	p := parsers.Get().(*parser)
	size, err := p.body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &door.RequestError{Status: http.StatusRequestEntityTooLarge, Detail: fmt.Sprintf("The body is larger than %d KiB.", maxBody>>10)}
	} else if err != nil {
		return badRequest("The body did not arrive whole.")
	}
	// After an error the decoder may hold some of this body, so it is dropped.
	if err = p.decode(v); err == nil && size <= maxPooledBody {
		parsers.Put(p)
	}
	return err
}

// decode leaves nothing unread if it succeeds.
func (p *parser) decode(v any) error {
	if bom := []byte("\uFEFF"); bytes.HasPrefix(p.body.Bytes(), bom) {
		p.body.Next(len(bom))
	}
	p.body.Truncate(len(bytes.TrimRight(p.body.Bytes(), " \t\r\n")))
	if !utf8.Valid(p.body.Bytes()) { // the decoder would make one key of all that differ in such bytes
		return badRequest("The body is not UTF-8.")
	}
	start, size := p.decoder.InputOffset(), int64(p.body.Len())
	if err := p.decoder.Decode(v); err != nil {
		return explain(err)
	}
	if p.decoder.InputOffset()-start < size {
		return badRequest("The body goes on after its JSON object.")
	}
	return nil
}

var wanted = map[reflect.Kind]string{
	reflect.String: "a string",
	reflect.Int64:  "a whole number, without a point or quotes",
	reflect.Bool:   "true or false",
	reflect.Slice:  "a list",
	reflect.Struct: "a list of objects",
}

// explain words a decoding error without Go's type names or the request's values.
func explain(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return badRequest("%q must be %s.", wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:], wanted[wrong.Type.Kind()])
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return badRequest("The body is not JSON: %v.", syntax)
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return badRequest("There is no field %.64s.", field)
	}
	return badRequest("The body must be a whole JSON object.")
}

var jsonType = []string{"application/json"}

func write(w http.ResponseWriter, status int, v any) {
	w.Header()["Content-Type"] = jsonType
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // nobody is left to tell if the caller has gone
}
