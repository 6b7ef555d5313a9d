package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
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

// read decodes the body as JSON whatever its Content-Type, so that curl -d
// works. A misspelt field is an error, since ignoring it would charge wrongly.
func read(w http.ResponseWriter, r *http.Request, v any) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &door.RequestError{Status: http.StatusRequestEntityTooLarge, Detail: fmt.Sprintf("The body is larger than %d KiB.", maxBody>>10)}
	} else if err != nil {
		return badRequest("The body did not arrive whole.")
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if !utf8.Valid(body) { // the decoder would make one key of all that differ in such bytes
		return badRequest("The body is not UTF-8.")
	}
	d := json.NewDecoder(bytes.NewReader(body))
	d.DisallowUnknownFields()
	if err := d.Decode(v); err != nil {
		return explain(err)
	}
	if d.InputOffset() < int64(len(body)) {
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
		return badRequest("The body is not JSON: see byte %d.", syntax.Offset)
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
