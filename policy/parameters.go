package policy

import (
	"net/url"
	"strings"
)

// The parsers of net/http drop what they find malformed or too much, where the
// application behind a proxy may not. These keep whatever it might read.

// appendParameters appends the values of name in a query or a URL-encoded form.
func appendParameters(values []string, encoded, name string) []string {
	for pair := range strings.FieldsFuncSeq(encoded, func(r rune) bool { return r == '&' || r == ';' || r == '#' }) {
		if key, value, _ := strings.Cut(pair, "="); value != "" && isParameter(unescapeQuery(key), name) {
			values = append(values, unescapeQuery(value))
		}
	}
	return values
}

// appendCookies appends the values of name in Cookie headers.
func appendCookies(values, lines []string, name string) []string {
	for _, line := range lines {
		for pair := range strings.SplitSeq(line, ";") {
			key, value, _ := strings.Cut(pair, "=")
			if value = strings.Trim(value, " \t\""); value != "" && strings.EqualFold(strings.TrimSpace(key), name) {
				values = append(values, unescapePath(value))
			}
		}
	}
	return values
}

func unescapeQuery(s string) string {
	if decoded, err := url.QueryUnescape(s); err == nil {
		return decoded
	}
	return s
}

var unbracket = strings.NewReplacer("[]", "", "[0]", "", "[", ".", "]", "")

// dotted writes user[email] as user.email, and a list of one as its item.
func dotted(name string) string {
	if strings.Contains(name, "[") {
		name = unbracket.Replace(name)
	}
	return strings.TrimSpace(name)
}

// isParameter reports whether key may be taken for name, which is dotted.
func isParameter(key, name string) bool { return strings.EqualFold(dotted(key), name) }
