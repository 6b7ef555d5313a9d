package policy

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/door"
)

// matched returns the names of the rules that apply to a request.
func matched(t *testing.T, p *Policy, line string, lines ...string) string {
	t.Helper()
	_, rules, err := p.Match(newRequest(line, lines...), nil, nil)
	must(t, err)
	var names []string
	for _, r := range rules {
		names = append(names, r.Name())
	}
	return strings.Join(names, " ")
}

func TestPathSpellings(t *testing.T) {
	const neither, rule, both = "neither", "the rule only", "both"
	for pattern, targets := range map[string]map[string]string{
		"/login": {
			"/login": both, "/LOGIN/": both, "/login?a=1": both, "/login;jsessionid=1": both, "http://example.com/login": both,
			"/%6cogin": rule, "//login": rule, "/a/../login": rule, "/./login": rule, "/a/%2e%2e/login": rule, "/login//": rule,
			"/a/..;/login": rule, `/a\..\login`: rule, "/a%2Fb/../login": rule, "/a%2F..%2Flogin": rule, "/login/.": rule,
			"/login#x": rule, "/a#/../login": rule, "/login%23x": neither,
			"/logins": neither, "/login/a": neither, "/a/login": neither, "/%256cogin": neither,
		},
		"/API/*": {
			"/api": both, "/api/": both, "/api/a/b": both, "/api/a%2Fb": both, "/api/.well-known": both,
			"/api/../a": rule, "/%61pi/../a": rule, "/api/..%2Fa": rule, "/api%2Fa": rule, "/api/..;/a": rule,
			"/apis": neither, "/": neither,
		},
		"/users/*/posts/": {"/users/1/posts": both, "/users/1/2/posts": both, "/users/posts": neither},
		"*.php":           {"/a/b.PHP": both, "/a.php;x": both, "/a;.php": neither, "/a?.php": neither},
		"/*":              {"/": both, "/a": both},
		"/":               {"/": both, "/?a": both, "/a/..": rule, "/a": neither},
		"/café":           {"/caf%C3%A9": both, "/CAF%C3%89": both, "/caf%c3%a9": rule},
		"/a%20b":          {"/a%20b": both},
	} {
		m := fmt.Sprintf("{path: %q}", pattern)
		p := parse(t, "rules: [{name: match, limit: 1/s, match: "+m+"}, {name: except, limit: 1/s, except: "+m+"}]")
		exempting := parse(t, "exempt: "+m+"\nrules: [{name: r, limit: 1/s}]")
		for target, want := range targets {
			got := map[string]string{"except": neither, "match except": rule, "match": both}[matched(t, p, "GET "+target)]
			equal(t, pattern+" on "+target, got, want)
			equal(t, pattern+" exempts "+target, matched(t, exempting, "GET "+target) == "", want == both)
		}
	}
}

func TestOtherFields(t *testing.T) {
	p := parse(t, `
exempt: {header: {X-Monitor: yes}}
rules:
  - {name: get, limit: 1/s, match: {method: get}}
  - {name: host, limit: 1/s, match: {host: [Example.org, "*.example.net", "[::1]"]}}
  - {name: bot, limit: 1/s, match: {header: {user-agent: "*Bot*", X-Any: "*"}}}
  - {name: either, limit: 1/s, match: [{method: PUT}, {path: /put}]}
  - {name: api, limit: 1/s, api_only: true}`)
	for _, c := range [][]string{
		{"get", "HEAD /"},
		{"get", "get /"},
		{"", "POST /"},
		{"host", "POST /", "Host: EXAMPLE.org.:8080"},
		{"host", "POST /", "Host: a.b.example.net"},
		{"host", "POST /", "Host: [::1]:80"},
		{"", "POST /", "Host: notexample.net"},
		{"bot", "POST /", "User-Agent: a", "User-Agent: robots", "X-Any: "},
		{"", "POST /", "User-Agent: robots"},
		{"either", "PUT /put"},
		{"get either", "GET /put"},
		{"", "GET /", "X-Monitor: yes"},
		{"get", "GET /", "X-Monitor: yes", "X-Monitor: no"},
	} {
		equal(t, fmt.Sprint(c[1:]), matched(t, p, c[1], c[2:]...), c[0])
	}
}

// The index must find just what regular expressions do, tried one by one.
func TestIndexAgainstRegexps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters string) string {
		b := make([]byte, 1+random.IntN(5))
		for i := range b {
			b[i] = letters[random.IntN(len(letters))]
		}
		return strings.ReplaceAll(string(b), "c", strings.Repeat("c", 20))
	}
	glob := func(p string) *regexp.Regexp {
		return regexp.MustCompile("^" + strings.ReplaceAll(p, "*", ".*") + "$")
	}
	var (
		policy = "rules:\n"
		model  [200][3]*regexp.Regexp
		hits   int
	)
	for i := range model {
		path, other, host := "/"+word("abc*")+"x", "/"+word("ab*"), word("ab**")
		policy += fmt.Sprintf("- {name: r%d, limit: 1/s, match: {path: [%q, %q], host: %q}}\n", i, path, other, host)
		model[i] = [...]*regexp.Regexp{glob(path), glob(other), glob(host)}
	}
	p := parse(t, policy)
	for range 500 {
		path, host := "/"+word("abcx"), word("ab")
		var want []string
		for i, m := range model {
			if (m[0].MatchString(path) || m[1].MatchString(path)) && m[2].MatchString(host) {
				want = append(want, fmt.Sprint("r", i))
			}
		}
		hits += len(want)
		equal(t, host+path, matched(t, p, "GET "+path, "Host: "+host), strings.Join(want, " "))
	}
	equal(t, "some rules matched", hits > 500, true)
}

func TestIndexIsSelective(t *testing.T) {
	for _, match := range []string{
		"path: /api/r%d/*", "path: /api/*/r%d", "path: /api/*, host: r%d.example.com", "method: GET, header: {X-Tenant: r%d}",
	} {
		set := parse(t, manyRules(1000, match)).current.Load()
		for _, target := range []string{"/api/r77/r77", "/api/other"} {
			q := request{http: newRequest("GET "+target, "Host: r77.example.com", "X-Tenant: r77")}
			if n := len(set.matches.candidates(&q, nil)); n > 2 {
				t.Errorf("{%s}: %s is tested against %d rules", match, target, n)
			}
		}
	}
}

func FuzzCleanPathShortcut(f *testing.F) {
	for _, path := range []string{"/", "/a/b.c", "/a/", "/a/.", "/a//b", "/A", "/a;b", "/É", "a"} {
		f.Add(path)
	}
	p := parse(f, "rules: [{name: r, limit: 1/s, key: path}]")
	f.Fuzz(func(t *testing.T, path string) {
		r := newRequest("GET /")
		r.URL = &url.URL{Path: path}
		equal(t, path, keyOf(p, r), door.ValueKey(door.CleanPath(path)))
	})
}
