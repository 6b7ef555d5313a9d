package suggest

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/internal/accesslog"
	"github.com/weir/weir/internal/door"
	"github.com/weir/weir/internal/loggen"
	"github.com/weir/weir/internal/replay"
	"github.com/weir/weir/policy"
)

// suggestAndReplay returns a suggestion, and what its text does to the log.
func suggestAndReplay(t *testing.T, log string, opts Options) (*Suggestion, *replay.Report) {
	t.Helper()
	logs := &accesslog.Logs{Paths: []string{"-"}, Stdin: strings.NewReader(log)}
	remove, err := logs.Keep()
	defer remove()
	if err != nil {
		t.Fatal(err)
	}
	s, err := From(t.Context(), logs, opts)
	if err != nil {
		t.Fatal(err)
	}
	r, err := replay.Run(t.Context(), func(opts ...policy.Option) (*policy.Policy, error) { return policy.Parse([]byte(s.Policy), opts...) }, logs)
	if err != nil {
		t.Fatalf("%v\n%s", err, s.Policy)
	}
	if r.Denied != 0 || 100*float64(r.Clients-r.ClientsDenied) < opts.Share*float64(r.Clients) {
		t.Errorf("%d requests denied, and %d of %d clients touched, by\n%s", r.Denied, r.ClientsDenied, r.Clients, s.Policy)
	}
	prose := strings.Join(strings.Fields(strings.ReplaceAll(s.Policy, "#", "")), " ")
	for _, rule := range r.Rules {
		if !strings.Contains(prose, rule.Effect()+" - name: "+rule.Name) {
			t.Errorf("%q is not above %s in\n%s", rule.Effect(), rule.Name, s.Policy)
		}
	}
	return s, r
}

func TestFindsTheFloodAndTheCDNInThePublicLog(t *testing.T) {
	log, err := os.ReadFile("../../../shared/data/access.log")
	if err != nil {
		t.Skip("the public log is not beside the repository:", err)
	}
	s, r := suggestAndReplay(t, string(log), Options{Share: 99})
	if !strings.Contains(s.Policy, "\n    match: {path: /xmlrpc.php}") || r.Rules[1].Denied < 1000 || len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "trusted_proxies") {
		t.Errorf("got\n%s", s.Policy)
	}
}

func TestKeepsToTheShare(t *testing.T) {
	var log strings.Builder
	_ = loggen.Write(&log, 20_000, 1)
	for share, floodRule := range map[float64]string{95: "\n    match: {path: /login}", 99.9: "\n    match: {path: /login}", 100: "\n  #   match: {path: /login}"} {
		s, r := suggestAndReplay(t, log.String(), Options{Share: share})
		if share > 99 && !strings.Contains(s.Policy, floodRule) || len(s.Warnings) > 0 || (r.ClientsDenied == 0) != (share == 100) {
			t.Errorf("%v%%: got\n%s", share, s.Policy)
		}
	}
}

// crowd is a request each from 200 clients, as format has them.
func crowd(format string) string {
	var b strings.Builder
	for i := range 200 {
		fmt.Fprintf(&b, strings.Replace(format, "…", `- - [29/Jan/2025:12:00:00 +0000] "GET / HTTP/1.1" 200 0 "-"`, 1)+"\n", i)
	}
	return b.String()
}

func TestSignsOfAProxy(t *testing.T) {
	forwarding := crowd(`203.0.113.1 … "a" "192.0.2.%d"`)
	for log, want := range map[string]string{
		forwarding:                       "--trusted-proxies 203.0.113.1 ",
		crowd(`10.0.0.1 … "a" %d`):       "private",
		crowd(`203.0.113.1 … "app/%d"`):  "many different user agents",
		crowd(`192.0.2.%d … "okhttp/4"`): "",
	} {
		s, _ := suggestAndReplay(t, log, Options{Share: 99})
		if got := strings.Join(s.Warnings, ""); !strings.Contains(got, want) || (got == "") != (want == "") || strings.Contains(s.Policy, "\ntrusted_proxies") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	s, r := suggestAndReplay(t, forwarding, Options{99, []netip.Prefix{netip.MustParsePrefix("203.0.113.0/24"), netip.MustParsePrefix("::1/128")}})
	if len(s.Warnings) > 0 || r.Clients != 200 {
		t.Errorf("once trusted: %d clients by\n%s", r.Clients, s.Policy)
	}
}

func TestAFloodOnAnOddPath(t *testing.T) {
	flood := strings.Repeat(`198.51.100.1 - - [29/Jan/2025:12:00:00 +0000] "GET /a%0Arules:%20[]/{id}/:x,/\x1b\x22\xff#%3F HTTP/1.1" 200 0`+"\n", 100)
	s, r := suggestAndReplay(t, crowd(`192.0.2.%d … "a"`)+strings.Repeat(crowd(`192.0.2.%d … "a"`), 11)+flood, Options{Share: 99})
	if strings.Contains(s.Policy, "\x1b") || len(r.Rules) != 2 || r.Rules[1].Denied != 90 {
		t.Errorf("got\n%s", s.Policy)
	}
}

func TestARuleLoadsAndMatchesWhateverItsPath(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), strings.Split("/.%2Ff:,#?{} \n\x00\xff\\;'\"+-éİ\u2028\ufeff😀", "")
	for range 500 {
		path := "/"
		for range random.IntN(12) {
			path += pieces[random.IntN(len(pieces))]
		}
		clean := door.CleanPath(path)
		d := draft{rules: []rule{{name: ruleName(clean, nil), path: clean, limit: 1}}}
		d.rules = append(d.rules, rule{name: ruleName(clean, d.rules), path: clean, limit: 1})
		p, err := d.load()
		if err != nil {
			t.Fatal(err)
		}
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.URL = &url.URL{Path: path}
		if checks, _, _ := p.Match(r, nil, nil); len(checks) != 2 {
			t.Fatalf("%q does not match %+v", path, d.rules[0].text(""))
		}
	}
}

func TestAPathThatEveryoneUsesHardIsNoFlood(t *testing.T) {
	p := &pathUse{byRung: make([]int64, len(ladder)), fast: map[string]*int64{}}
	for client := range maxFastClients + 1 {
		for n := range int64(20) {
			p.add(fmt.Sprint(client), n+1)
		}
	}
	if limit, _ := p.flood(fewClients); limit != 0 || len(p.fast) > maxFastClients {
		t.Errorf("got limit %d, with %d clients held", limit, len(p.fast))
	}
}
