package door

import (
	"path"
	"strings"
)

// CleanPath gives the one spelling of a decoded path: in lower case, without
// ;parameters, dot segments, doubled slashes or a trailing slash. A backslash
// counts as a slash, as it does for some servers.
func CleanPath(decoded string) string {
	p := strings.ToLower(decoded)
	if strings.IndexByte(p, '\\') >= 0 {
		p = strings.ReplaceAll(p, `\`, "/")
	}
	if p = WithoutParameters(p); !strings.HasPrefix(p, "/") {
		p = "/" + p
	}
	return path.Clean(p)
}

// WithoutParameters drops the ;parameters of each segment of a path.
func WithoutParameters(p string) string {
	if strings.IndexByte(p, ';') < 0 {
		return p
	}
	segments := strings.Split(p, "/")
	for i, s := range segments {
		segments[i], _, _ = strings.Cut(s, ";")
	}
	return strings.Join(segments, "/")
}
