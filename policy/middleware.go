package policy

import (
	"net/http"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/door"
)

// Middleware applies the rules in force to each request, and passes those that
// are allowed to next. Its headers and denials are those of package httplimit.
func (p *Policy) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var (
			fewChecks   [4]weir.Check
			fewRules    [4]*Rule
			fewStatuses [4][]int
		)
		checks, rules, err := p.Match(r, fewChecks[:0], fewRules[:0])
		if err != nil {
			door.Fail(w, err)
			return
		}
		statuses := fewStatuses[:0]
		for _, rule := range rules {
			statuses = append(statuses, rule.countStatus)
		}
		door.Request{Checks: checks, CountStatus: statuses}.Serve(w, r, next, nil)
	})
}

// Match appends to checks what the policy asks of a request, and to rules the
// rule of each check, in the file's order. It decides nothing: give the checks
// to [weir.AllowAll]. Those of rules with count_status are reservations.
//
// It reads r's RemoteAddr, Method, Host, Header, and URL's Path, RawPath and
// RawQuery. If a rule needs the body, r.Body is replaced by an equal one. An
// error is the client's fault, such as a key given twice, and is safe to show.
func (p *Policy) Match(r *http.Request, checks []weir.Check, rules []*Rule) ([]weir.Check, []*Rule, error) {
	set := p.current.Load()
	return set.match(r, set.clients.Resolve(r.RemoteAddr, r.Header), checks, rules)
}

// MatchForwarded is Match for a request that a proxy asks about, as in forward
// auth: the peer's X-Forwarded-For is believed even if the peer is not in
// trusted_proxies. A plan in a header still counts only if it is.
func (p *Policy) MatchForwarded(r *http.Request, checks []weir.Check, rules []*Rule) ([]weir.Check, []*Rule, error) {
	set := p.current.Load()
	return set.match(r, set.forwardedClient(r), checks, rules)
}

func (s *ruleSet) match(r *http.Request, client clientip.Client, checks []weir.Check, rules []*Rule) ([]weir.Check, []*Rule, error) {
	q := request{http: r, client: client, maxBody: s.maxBody}
	var few [16]int32
	if s.exemptNets.find(client.Addr) {
		return checks, rules, nil
	}
	for _, id := range s.exempt.candidates(&q, few[:0]) {
		if s.exempt.entries[id].condition.exempts(&q) {
			return checks, rules, nil
		}
	}
	var last *Rule
	for _, id := range s.matches.candidates(&q, few[:0]) {
		e := &s.matches.entries[id]
		if e.rule == last || !e.condition.matches(&q) {
			continue
		}
		if last = e.rule; last.excepts(&q) {
			continue
		}
		key, t, err := last.locate(&q)
		if err == nil {
			checks, rules = append(checks, weir.Check{}), append(rules, last)
			last.fill(&checks[len(checks)-1], key, t)
		} else if !last.shadow {
			return checks, rules, err
		}
	}
	return checks, rules, nil
}
