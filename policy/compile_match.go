package policy

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/door"
	"github.com/weir/weir/internal/glob"
	"github.com/weir/weir/internal/yamlfile"
)

// maxHeaders bounds the different headers that a rule's matches, or the
// exemptions, look at.
const maxHeaders = 100

func (c *compiler) condition(spec matchSpec, use string, needs *[]Need) (cond condition) {
	add := func(f field, values []text, patterns func(text) []string) {
		if values == nil {
			return
		}
		c.notEmpty(spec.Pos, kindNames[f.kind], true, len(values))
		t := test{field: f}
		for _, value := range values {
			value.Value = strings.TrimSpace(value.Value)
			for _, p := range patterns(value) {
				t.patterns = append(t.patterns, glob.New(p))
			}
		}
		cond = append(cond, t)
		if len(*needs) > maxHeaders {
			c.Errorf(spec.Pos, "more than %d different headers are looked at: use fewer", maxHeaders)
			return
		}
		addNeed(needs, f, use)
	}
	add(field{kind: kindPath}, spec.Path, c.paths)
	add(field{kind: kindMethod}, spec.Method, c.methods)
	add(field{kind: kindHost}, spec.Host, c.hosts)
	for _, h := range spec.Header {
		add(field{kindHeader, c.headerName(h.Key)}, h.Value, func(t text) []string { return []string{strings.ToLower(t.Value)} })
	}
	if cond == nil {
		c.Errorf(spec.Pos, "%s is empty: give it a path, method, host or header, or remove it", use)
	}
	return cond
}

var routeParameter = regexp.MustCompile(`/:[^/]+|/\{[^/]*\}`)

func (c *compiler) paths(t text) []string {
	switch p := t.Value; {
	case strings.Contains(p, "://"):
		c.Errorf(t.Pos, "a path has no scheme or host: write it from the first /, and match the host with host")
	case !strings.HasPrefix(p, "/") && !strings.HasPrefix(p, "*"):
		c.Errorf(t.Pos, "a path begins with / and has no wildcard but *: did you mean %q?", "/"+strings.TrimLeft(p, "^/"))
	case strings.ContainsAny(p, "?#"):
		c.Errorf(t.Pos, "a path is matched without its query: write %q", p[:strings.IndexAny(p, "?#")])
	case routeParameter.MatchString(p):
		c.Errorf(t.Pos, "a path has no named parameters: write %q", routeParameter.ReplaceAllString(p, "/*"))
	case strings.Contains(p, ", ") || strings.Contains(p, ",/"):
		c.Errorf(t.Pos, "several paths are a list: put them in [brackets]")
	}
	p := door.CleanPath(unescapePath(t.Value))
	if strings.HasPrefix(t.Value, "*") {
		p = p[1:]
	}
	if parent, ok := strings.CutSuffix(p, "/*"); ok && parent != "" {
		return []string{p, parent}
	}
	return []string{p}
}

// knownMethods tells a slip from a method that is merely rare.
var knownMethods = strings.Fields(`GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE QUERY
	COPY LINK LIST LOCK MERGE MKCOL MOVE PROPFIND PROPPATCH PURGE REPORT SEARCH UNLINK UNLOCK`)

func (c *compiler) methods(t text) []string {
	method := strings.ToUpper(t.Value)
	switch near := yamlfile.Closest(method, knownMethods); {
	case method == http.MethodGet:
		return []string{method, http.MethodHead}
	case method == "*" || slices.Contains(knownMethods, method):
	case !token.MatchString(method) || strings.Contains(method, "|"):
		c.Errorf(t.Pos, "%q is not a method: write one such as POST, or a list such as [PUT, POST]", t.Value)
	case near != "":
		c.Errorf(t.Pos, "unknown method %q: did you mean %s?", t.Value, near)
	}
	return []string{method}
}

func (c *compiler) hosts(t text) []string {
	host := cleanHost(t.Value)
	if host == "" || strings.ContainsAny(t.Value, "/, ") || !strings.EqualFold(host, strings.TrimSuffix(t.Value, ".")) {
		c.Errorf(t.Pos, "%q is not a host: write a name such as api.example.com, without a scheme, port or path", t.Value)
	}
	return []string{host}
}
