package replay

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/accesslog"
	"github.com/weir/weir/policy"
)

// Two fields beyond those that a log can have.
const (
	// never is wanted by a rule that no log can feed.
	never accesslog.Fields = 1 << 63
	// realClient is missing from a trusted proxy's line that does not say whom it forwarded.
	realClient accesslog.Fields = 1 << 62
)

// want is something that a rule cannot be replayed without.
type want struct {
	field  accesslog.Fields
	reason string // why the rule is left out if the field is missing
}

// feed turns log entries into the requests that a policy reads.
type feed struct {
	headers []string // the first names the client behind a proxy
	request http.Request
	url     url.URL
	present uint64 // which of headers are in request.Header
	values  [accesslog.MaxHeaders]string
}

func newFeed(clientHeader string) *feed {
	f := &feed{headers: []string{clientHeader}}
	f.request.URL, f.request.Header = &f.url, http.Header{}
	return f
}

// header has a header read from the log, and returns its field.
func (f *feed) header(name string) accesslog.Fields {
	if !slices.Contains(f.headers, name) {
		f.headers = append(f.headers, name)
	}
	return accesslog.Header(slices.Index(f.headers, name))
}

func (f *feed) wants(r *policy.Rule) (wants []want) {
	switch {
	case r.APIOnly():
		return []want{{never, "it is api_only, so it matches no request"}}
	case r.Limit().Algorithm == weir.Concurrency:
		return []want{{never, "a log does not show how many requests were in flight"}}
	case r.CountStatus() != nil:
		wants = append(wants, unlogged(accesslog.Status, "the status"))
	}
	for _, need := range r.Needs() {
		wants = append(wants, f.want(need))
	}
	return wants
}

func (f *feed) want(need policy.Need) want {
	switch need.Kind {
	case "ip":
		return want{realClient, "the log shows a trusted proxy but does not record " + f.headers[0]}
	case "method":
		return unlogged(accesslog.Method, "the method")
	case "path":
		return unlogged(accesslog.Path, "the path")
	case "query":
		return unlogged(accesslog.Query, "the query")
	case "host":
		return unlogged(accesslog.Host, "the host")
	case "header":
		return unlogged(f.header(need.Name), "the header "+need.Name)
	case "cookie":
		return unlogged(f.header("Cookie"), "the header Cookie")
	default:
		return unlogged(never, need.Kind+":"+need.Name)
	}
}

func unlogged(field accesslog.Fields, what string) want {
	return want{field, "the log does not record " + what}
}

// load returns the entry as a request, which is good until the next call.
func (f *feed) load(e *accesslog.Entry) *http.Request {
	r := &f.request
	r.RemoteAddr, r.Method, r.Host, r.Body = e.Peer, e.Method, e.Host, http.NoBody
	SetURL(&f.url, e.Target)
	for i, value := range e.Headers[:min(len(e.Headers), len(f.headers))] {
		f.values[i] = value
		// The map is touched only when a header comes or goes.
		if bit := uint64(1) << i; (value != "") != (f.present&bit != 0) {
			if f.present ^= bit; value == "" {
				delete(r.Header, f.headers[i])
			} else {
				r.Header[f.headers[i]] = f.values[i : i+1 : i+1]
			}
		}
	}
	return r
}

// SetURL gives u the path and query that net/http would read from a request's
// target. One that it would refuse is taken as it is.
func SetURL(u *url.URL, target string) {
	u.Path, u.RawQuery, _ = strings.Cut(target, "?")
	if u.RawPath = ""; strings.HasPrefix(target, "/") && strings.IndexByte(u.Path, '%') < 0 {
		return
	}
	if parsed, err := url.ParseRequestURI(target); err == nil {
		u.Path, u.RawPath = parsed.Path, parsed.RawPath
	}
}
