package envoy

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
)

// recorder keeps what an observer is told.
type recorder struct {
	rules  []string
	events []weir.Event
}

func (r *recorder) observer(rule string) func(weir.Event) {
	r.rules = append(r.rules, rule)
	return func(e weir.Event) { r.events = append(r.events, e) }
}

func TestEventsGiveTheFinalVerdict(t *testing.T) {
	var r recorder
	f := newFixture(t, Options{Observer: r.observer}, quotas)
	f.expect("small=u; large=u +2", "OK 0/1 0/2")
	r.events = nil
	f.expect("small=u; large=v; trial=t +3; unlisted=x", "OK over/1 1/2 0/2 -")
	f.expect("small=u; large=u; group=g", "OVER over/1 over/2 10/10")
	var got []string
	for _, e := range r.events {
		got = append(got, fmt.Sprint(e.Name, " ", resultNames[resultOf(!e.Decision.Allowed, e.Shadow)], " ", e.Charged))
	}
	want := []string{
		"d.small shadow_denied false", "d.large allowed true", "d.trial shadow_denied false",
		"d.small denied false", "d.large denied false", "d.group allowed false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

const secrets = `
- {key: token, rate_limit: &one {unit: day, requests_per_unit: 1}}
- {key: remote_address, rate_limit: *one, descriptors: [{key: plan, value: free, descriptors: [{key: token, rate_limit: *one}]}]}
- {key: all, value: "x*", share_threshold: true, rate_limit: *one}
`

func TestValuesStaySecret(t *testing.T) {
	var r recorder
	var log strings.Builder
	redis := testbed.StartRedis(t)
	f := newFixture(t, Options{Store: redisStore(t, redis), Observer: r.observer, Logger: slog.New(slog.NewTextHandler(&log, nil))}, secrets)
	f.expect("token=hunter2; remote_address=hunter2; remote_address=fe80::1%hunter2; remote_address=192.0.2.1,plan=free,token=hunter2; own=hunter2 @1/DAY",
		"OK"+strings.Repeat(" 0/1", 5))
	keys, err := redis.Client(t).Keys(t.Context(), "*").Result()
	must(t, err)
	shown := fmt.Sprint(keys, r, f.Rules(), log.String())
	if len(keys) != 5 || strings.Contains(shown, "hunter2") || !strings.HasPrefix(r.events[3].Key, "192.0.2.1|id:") {
		t.Errorf("shown: %s", shown)
	}
	if n := testutil.CollectAndCount(f.Service, "weir_envoy_descriptor_decisions_total"); n != 0 {
		t.Errorf("%d series by value", n)
	}
}

func TestOperatorsFindKeys(t *testing.T) {
	var r recorder
	f := newFixture(t, Options{Observer: r.observer}, secrets)
	for i, c := range []struct{ request, keyedBy, typed, wrong string }{
		{"token=a|b", "token", "a|b", ""},
		{"remote_address=2001:db8::1", "remote_address", "2001:db8::1", ""},
		{"remote_address=192.0.2.1,plan=free,token=t", "remote_address|token", "192.0.2.1|t", "192.0.2.1"},
		{"all=x1", "global", "global", ""},
		{"a=1,b=2 @1/HOUR", "key=value|key=value", "a=1|b=2", "1|2"},
	} {
		f.expect(c.request, "OK 0/1")
		rule, e := f.Rules()[i], r.events[len(r.events)-1]
		if rule.Name != e.Name || rule.KeyedBy != c.keyedBy || rule.Keys(c.typed)[0] != e.Key || rule.Keys(e.Key)[0] != e.Key ||
			c.wrong != "" && rule.Keys(c.wrong) != nil {
			t.Errorf("%s: rule %+v, event %+v", c.request, rule, e)
		}
		must(t, rule.Limiter.Reset(t.Context(), e.Key))
		f.expect(c.request, "OK 0/1")
	}
}

func TestOwnLimitsMakeBoundedRules(t *testing.T) {
	var r recorder
	f := newFixture(t, Options{Observer: r.observer}, " []")
	for n := 1; n <= 3*maxOverrides; n++ {
		f.expect(fmt.Sprintf("a=%d @%[1]d/DAY", n), fmt.Sprintf("OK %d/%d", n-1, n))
	}
	if len(f.Rules()) != maxOverrides || len(r.rules) != maxOverrides+1 || r.rules[0] != "d:1/1d" ||
		r.events[3*maxOverrides-1].Name != "d:other" {
		t.Errorf("%d rules; observers for %q", len(f.Rules()), r.rules)
	}
}

func TestValuesBecomeLabelsWhenAskedAndBoundedly(t *testing.T) {
	const asking = `
- {key: a, descriptors: [{key: b, detailed_metric: true, rate_limit: &one {unit: day, requests_per_unit: 1}}]}
- {key: c, value_to_metric: true, descriptors: [{key: secret, rate_limit: *one}]}
`
	f := newFixture(t, Options{}, asking)
	f.expect("a=1,b=2; c=3,secret=4", "OK 0/1 0/1")
	must(t, f.rewrite(asking))
	f.expect("a=1,b=2", "OVER over/1")
	const name = "weir_envoy_descriptor_decisions_total"
	must(t, testutil.CollectAndCompare(f.Service, strings.NewReader(`
# HELP `+name+` Decisions by descriptor value, for rules with detailed_metric or value_to_metric.
# TYPE `+name+` counter
`+name+`{descriptor="a_1.b_2",result="allowed",rule="d.a.b"} 1
`+name+`{descriptor="a_1.b_2",result="denied",rule="d.a.b"} 1
`+name+`{descriptor="c_3.secret",result="allowed",rule="d.c.secret"} 1
`), name))

	for i := range 3 * maxValues {
		f.expect(fmt.Sprintf("c=v%d,secret=4", i), "OK 0/1") // past the bound too, each has its own counter
	}
	other := testutil.ToFloat64(f.metrics.descriptors.WithLabelValues("d.c.secret", "(other)", "allowed"))
	if n := testutil.CollectAndCount(f.Service, name); n != 2+maxValues+1 || other != 2*maxValues+1 {
		t.Errorf("%d series, and %v others", n, other)
	}
	must(t, f.rewrite(" []"))
	if n := testutil.CollectAndCount(f.Service, name); n != 0 {
		t.Errorf("%d series outlived their rules", n)
	}
}

func TestAnUnknownDomainIsCountedAndLoggedOnce(t *testing.T) {
	var log strings.Builder
	f := newFixture(t, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, groupAndRoute)
	for i := range 5 {
		req := request("route=r")
		req.Domain = fmt.Sprint("typo", i)
		_, err := f.decide(t.Context(), req)
		must(t, err)
	}
	if n := testutil.ToFloat64(f.metrics.unknown); n != 5 || strings.Count(log.String(), "typo") != 1 {
		t.Errorf("counted %v, and logged:\n%s", n, &log)
	}
}
