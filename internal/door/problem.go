package door

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"sync"

	"github.com/weir/weir"
)

const problemTypes = "https://iana.org/assignments/http-problem-types"

// RequestError is a fault in the request, which is answered with Status.
// Detail must not hold any of the request's values.
type RequestError struct {
	Status int
	Detail string
}

func (e *RequestError) Error() string { return e.Detail }

var bodies = sync.Pool{New: func() any { return new([]byte) }}

// Deny writes the problem body for denied checks, whose joint result is d,
// under the given status: 429 for all but nginx.
func Deny(w http.ResponseWriter, status int, checks []weir.Check, d weir.Decision) {
	body := bodies.Get().(*[]byte)
	b := (*body)[:0]
	b = append(b, `{"type":"`+problemTypes+`#quota-exceeded","title":"Too Many Requests","status":429,"detail":"`...)
	b = append(AppendAdvice(b, d), `","violated-policies":[`...)
	for i := range checks {
		if c := &checks[i]; Violated(c) {
			if b[len(b)-1] != '[' {
				b = append(b, ',')
			}
			b = appendName(b, c.Limiter.Name())
		}
	}
	b = append(b, "]}\n"...)
	writeProblem(w, status, b)
	*body = b
	bodies.Put(body)
}

// Violated reports whether c is one of the reasons for a denial.
func Violated(c *weir.Check) bool { return !c.Shadow && !c.Decision.Allowed }

// AppendAdvice adds a sentence that tells a denied client what to do.
func AppendAdvice(b []byte, d weir.Decision) []byte {
	if d.Impossible {
		return append(b, "This request costs more than the limit allows."...)
	}
	return append(strconv.AppendInt(append(b, "Try again in "...), Seconds(d.RetryAfter), 10), " s."...)
}

// Undecided is all that a client is told of a store's failure.
const Undecided = "The rate limiter cannot decide at the moment."

// Fail answers a request on which no decision could be made: with its own
// status for a RequestError, and otherwise 503.
func Fail(w http.ResponseWriter, err error) {
	if bad, ok := errors.AsType[*RequestError](err); ok {
		Problem(w, bad.Status, bad.Detail)
		return
	}
	w.Header().Set(HeaderRetryAfter, "1")
	Problem(w, http.StatusServiceUnavailable, Undecided)
}

// Problem writes an RFC 9457 body.
func Problem(w http.ResponseWriter, status int, detail string) {
	p := struct {
		Type   string `json:"type"`
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
	}{"about:blank", http.StatusText(status), status, detail}
	if status == http.StatusServiceUnavailable {
		p.Type = problemTypes + "#temporary-reduced-capacity"
	}
	body, _ := json.Marshal(p) // strings and a number: cannot fail
	writeProblem(w, status, append(body, '\n'))
}

// problemJSON is shared by all responses: Set replaces it, and Add copies it.
var problemJSON = []string{"application/problem+json"}

func writeProblem(w http.ResponseWriter, status int, body []byte) {
	w.Header()["Content-Type"] = problemJSON
	w.WriteHeader(status)
	_, _ = w.Write(body) // nobody is left to tell if the client has gone
}
