package policy

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/door"
)

// request is an HTTP request with what the rules have worked out about it, so
// that nothing is worked out twice, or at all if no rule asks.
type request struct {
	http    *http.Request
	client  clientip.Client
	maxBody int64

	paths     [6]string // the first is the clean one
	pathCount int

	body     string
	bodyErr  error
	bodyRead bool
}

// count returns how many values or spellings the request has of a field.
func (q *request) count(f *field) int {
	switch f.kind {
	case kindPath:
		q.spellPath()
		return q.pathCount
	case kindHeader:
		return len(q.http.Header[f.name])
	default:
		return 1
	}
}

// value returns one of the values counted, in the case that patterns are in.
func (q *request) value(f *field, i int) string {
	switch f.kind {
	case kindPath:
		return q.paths[i]
	case kindHeader:
		return strings.ToLower(q.http.Header[f.name][i])
	case kindHost:
		return cleanHost(q.http.Host)
	default:
		return strings.ToUpper(q.http.Method)
	}
}

// spellPath finds the paths that applications may take the request's for, since
// they differ in whether they decode and clean it, and in which order.
func (q *request) spellPath() {
	if q.pathCount > 0 {
		return
	}
	u := q.http.URL
	if u.RawPath == "" && isClean(u.Path) {
		q.paths[0], q.pathCount = u.Path, 1
		return
	}
	// net/http keeps a raw # in the path, where other servers end it.
	sent, _, fragment := strings.Cut(u.RawPath, "#")
	decoded := u.Path
	if fragment {
		decoded = unescapePath(sent)
	}
	q.addPaths(door.CleanPath(decoded), trimPath(decoded))
	if sent != "" {
		q.addPaths(trimPath(sent), door.CleanPath(unescapePath(door.CleanPath(sent))))
	}
	if fragment {
		q.addPaths(door.CleanPath(u.Path), trimPath(u.Path))
	}
}

func (q *request) addPaths(paths ...string) { q.pathCount += copy(q.paths[q.pathCount:], paths) }

// isClean reports whether a path surely has no other spelling.
func isClean(path string) bool {
	if path == "" || path[0] != '/' {
		return false
	}
	for i := 1; i < len(path); i++ {
		switch c := path[i]; {
		case 'a' <= c && c <= 'z':
		case c == '/' || c == '.':
			if path[i-1] == '/' || i == len(path)-1 {
				return false
			}
		case 'A' <= c && c <= 'Z' || c == ';' || c == '\\' || c > '~':
			return false
		}
	}
	return true
}

// trimPath drops only letter case, ;parameters and a trailing slash.
func trimPath(path string) string {
	if path = strings.TrimSuffix(door.WithoutParameters(path), "/"); path == "" {
		return "/"
	}
	return strings.ToLower(path)
}

// unescapePath leaves text with a broken escape as it is.
func unescapePath(s string) string {
	if decoded, err := url.PathUnescape(s); err == nil {
		return decoded
	}
	return s
}

// cleanHost drops letter case, the port and a final dot.
func cleanHost(host string) string {
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}
