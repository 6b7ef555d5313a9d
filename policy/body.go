package policy

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/weir/weir/internal/door"
)

const defaultMaxBody = 64 << 10

var (
	errUnreadable = &door.RequestError{Status: http.StatusBadRequest, Detail: "The request's body could not be read."}
	errEncoded    = &door.RequestError{Status: http.StatusUnsupportedMediaType, Detail: "The request's body must be UTF-8 and not compressed."}
)

// fields returns every value that an application might take for a form: or
// json: key. Frameworks merge the query, forms and JSON, and many a handler
// ignores Content-Type, so it looks in all of them.
func (q *request) fields(s *source) ([]string, error) {
	if !q.bodyRead {
		q.body, q.bodyErr = readBody(q.http, q.maxBody)
		q.bodyRead = true
	}
	if q.bodyErr != nil {
		return nil, q.bodyErr
	}
	values := appendParameters(nil, q.http.URL.RawQuery, s.name)
	for key, parsed := range q.http.PostForm { // an outer handler may have used the body up
		if isParameter(key, s.name) {
			values = append(values, parsed...)
		}
	}
	if q.body == "" {
		return values, nil
	}
	contentType, err := door.Single("Content-Type", q.http.Header["Content-Type"])
	if err != nil {
		return nil, err
	}
	values, isJSON, err := appendJSON(values, q.body, s)
	switch declared := strings.ToLower(contentType); {
	case err != nil:
		return nil, err
	case strings.Contains(declared, "multipart/"):
		return appendParts(values, q.body, contentType, s.name)
	case s.kind == kindJSON && isJSON && !strings.Contains(declared, "urlencoded"):
		return values, nil // a URL inside it is no form
	default:
		return appendParameters(values, q.body, s.name), nil
	}
}

// readBody leaves r.Body to give the same bytes and the same error again.
func readBody(r *http.Request, limit int64) (string, error) {
	if r.Body == nil || r.Body == http.NoBody {
		return "", nil
	}
	for _, encoding := range r.Header["Content-Encoding"] {
		if encoding != "" && !strings.EqualFold(encoding, "identity") {
			return "", errEncoded
		}
	}
	if r.ContentLength > limit {
		return "", tooLarge(limit)
	}
	data, err := io.ReadAll(io.LimitReader(r.Body, limit+1))
	body, rest := string(data), io.Reader(r.Body)
	if err != nil {
		rest = failedReader{err}
	}
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(body), rest), r.Body}
	if outer, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return "", tooLarge(outer.Limit)
	}
	switch {
	case err != nil:
		return "", errUnreadable
	case int64(len(body)) > limit:
		return "", tooLarge(limit)
	default:
		return strings.TrimPrefix(body, "\uFEFF"), nil
	}
}

func tooLarge(limit int64) error {
	return &door.RequestError{Status: http.StatusRequestEntityTooLarge, Detail: fmt.Sprintf("The request's body is larger than %d bytes.", limit)}
}

type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, f.err }

// appendParts appends the values of name in a multipart body. A part that it
// cannot read is an error, since a more lenient parser might.
func appendParts(values []string, body, contentType, name string) ([]string, error) {
	_, params, _ := mime.ParseMediaType(contentType) // without a boundary, NextPart fails
	for parts := multipart.NewReader(strings.NewReader(body), params["boundary"]); ; {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a body cut short
			return values, nil
		}
		if err != nil || part.FormName() == "" || len(part.Header["Content-Disposition"]) > 1 {
			return nil, errUnreadable
		}
		if !isParameter(unescapePath(part.FormName()), name) {
			continue
		}
		value, err := io.ReadAll(part)
		if err != nil {
			return nil, errUnreadable
		}
		if isWide(string(value)) || strings.EqualFold(part.Header.Get("Content-Transfer-Encoding"), "base64") {
			return nil, errEncoded
		}
		values = append(values, string(value))
	}
}

// isWide reports whether text begins like UTF-16 or UTF-32.
func isWide(text string) bool { return strings.Contains(text[:min(len(text), 4)], "\x00") }
