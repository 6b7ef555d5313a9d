package policy

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir"
)

func TestEveryFaultIsReported(t *testing.T) {
	_, err := Load("testdata/faults.yaml")
	if _, ok := errors.AsType[Errors](err); !ok {
		t.Fatalf("got %v, want Errors", err)
	}
	golden(t, "testdata/faults.txt", err.Error()+"\n")
	equal(t, "a secret is shown", strings.Contains(strings.ToUpper(err.Error()), "SECRET-"), false)
}

func TestFileCutShortIsRefused(t *testing.T) {
	for _, policy := range []string{"", "# a comment\n", "exempt: 10.0.0.1\n", "rules:\n", "rules:\n  - name: a\n"} {
		if _, err := Parse([]byte(policy)); err == nil {
			t.Errorf("%q was accepted", policy)
		}
	}
}

func TestDecisionsOnly(t *testing.T) {
	for _, fields := range []string{"limit: 1/s, count_status: 401", "limit: 1 at once", "limit: 1/s, key: form:user"} {
		_, err := Parse([]byte("rules: [{name: r, "+fields+"}]"), DecisionsOnly())
		equal(t, fields+" names the fix", strings.Contains(fmt.Sprint(err), "--upstream"), true)
		parse(t, "rules: [{name: r, api_only: true, "+fields+"}]", DecisionsOnly())
	}
}

// behaviour sums up what a policy does with some requests.
func behaviour(t *testing.T, policy string) (s string) {
	p := parse(t, policy, AllowMissingValues())
	for _, line := range []string{"GET /healthz", "GET /static/a", "HEAD /api/export", "POST /login?user=a", "PUT /api/upload"} {
		r := newRequest(line, "Host: api.example.com", "X-Version: 2", "X-API-Key: k", "X-Plan: pro", "Peer: 10.0.0.1:1")
		checks, rules, err := p.Match(r, nil, nil)
		must(t, err)
		for i, c := range checks {
			l := c.Limiter.Limit()
			s += fmt.Sprintln(strings.ToLower(rules[i].Name()), c.Key, c.Cost, c.Shadow, rules[i].CountStatus(), l, l.Algorithm, l.Burst, l.Zone, l.Lockout)
		}
	}
	return s
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := read(t, "testdata/full.yaml")
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	must(t, err)
	var shouted string
	for line := range strings.Lines(strings.Replace(clean, "5/15m", "5/15min", 1)) {
		if name, value, ok := strings.Cut(line, ": "); ok {
			line = name + ": " + strings.ToUpper(value)
		}
		shouted += line
	}
	for _, field := range strings.Fields("path host header method from limits limit burst") {
		shouted = strings.ReplaceAll(shouted, strings.ToUpper(field)+": ", field+": ")
	}
	equal(t, "a decomposed accent", parse(t, "rules: [{name: cafe\u0301, limit: 1/s}]").Rules()[0].Name(), "café")
	want := behaviour(t, clean)
	equal(t, "checks", strings.Count(want, "\n"), 12)
	for name, policy := range map[string]string{
		"CRLF": crlf, "BOM": "\uFEFF" + crlf, "UTF-16": utf16, "upper case": shouted,
		"blank lines": strings.ReplaceAll(clean, "\n", "  \n\n"), "markers": "---\n" + clean + "---\n",
	} {
		equal(t, name, behaviour(t, policy), want)
	}
}

func TestOverridesShareLimiters(t *testing.T) {
	r := parse(t, manyOverrides(10_000)).Rule("r")
	equal(t, "limiters", len(r.tiers), 11)
	equal(t, "limit", r.Check("key-9999", "").Limiter.Limit().String(), "109/min")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(read(f, "../cmd/weir/starter.yaml")))
	f.Add([]byte(read(f, "testdata/full.yaml")))
	f.Add([]byte(read(f, "testdata/faults.yaml")))
	f.Add([]byte("rules: [&a {name: a, limit: 1/s, key: [ip, path], overrides: {a|b: 2/s}}, {<<: *a, name: b}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Parse(data, quiet, AllowMissingValues())
		if err != nil {
			faults, ok := errors.AsType[Errors](err)
			equal(t, "the error is located: "+err.Error(), ok, true)
			for _, e := range faults {
				equal(t, "a place and one line: "+e.Error(), e.Line > 0 && e.Column > 0 && !strings.ContainsAny(e.Message, "\n\x1b"), true)
			}
			return
		}
		if code := serve(p.Middleware(nothing), newRequest("POST /api/export", "X-API-Key: a", "Body: user=a")).Code; code >= 500 {
			t.Errorf("status %d", code)
		}
		for _, r := range p.Rules() {
			_, err := r.Peek(t.Context(), "a|b")
			must(t, err)
		}
	})
}

func FuzzParseLimit(f *testing.F) {
	for _, s := range []string{"100/min", "100 per minute", "10r/s", "5/15m", "1,000/Hour", "1.5k/day", "2M/month", "1/1h30m", "unlimited"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		limit, err := weir.ParseLimit(s)
		if err != nil {
			return
		}
		again, err := weir.ParseLimit(limit.String())
		must(t, err)
		equal(t, s+" read back", again, limit)
		equal(t, s+" in a policy", parse(t, "rules: [{name: r, limit: "+limit.String()+"}]").Rule("r").Limit(), limit)
	})
}
