package envoy

import (
	"strings"
	"testing"
)

func TestMatching(t *testing.T) {
	f := newFixture(t, Options{}, `
- {key: a, rate_limit: {unit: day, requests_per_unit: 10}, descriptors: [{key: b, rate_limit: {unit: day, requests_per_unit: 15}}]}
- {key: a, value: "x*", rate_limit: {unit: day, requests_per_unit: 20}}
- {key: a, value: "*y*z", rate_limit: {unit: day, requests_per_unit: 30}}
- {key: a, value: xyz, rate_limit: {unit: day, requests_per_unit: 40}}
- {key: a, value: free, rate_limit: {unlimited: true}}
- {key: a, value: bare}
- {key: a, value: shut, rate_limit: {unit: day, requests_per_unit: 0}}
- {key: file, value: "pub/*", share_threshold: true, descriptors: [{key: user, rate_limit: {unit: day, requests_per_unit: 50}}]}
`)
	f.expect("a=xyz; a=xxyz; a=yz; a=other; a", "OK 39/40 19/20 29/30 9/10 9/10")
	f.expect("a=x1; a=x2; a=x1", "OK 19/20 19/20 18/20")
	f.expect("a=free; a=bare; A=1; b=1", "OK unlimited - - -")
	f.expect("a=1,b=1; a=1,b=1,c=1; a=1,c=1", "OK 14/15 - -")
	f.expect("a=xyz,b=1", "OK -") // no backtracking to the bare key
	f.expect("a=shut", "OVER over/0")
	f.expect("file=pub/1,user=u; file=pub/2,user=u; file=pub/2,user=v; file=pub/1", "OK 49/50 48/50 49/50 -")
}

func TestReplaces(t *testing.T) {
	f := newFixture(t, Options{}, `
- {key: a, rate_limit: {name: a, unit: day, requests_per_unit: 5}}
- {key: b, rate_limit: {name: b, unit: day, requests_per_unit: 6, replaces: [{name: a}]}}
- {key: c, rate_limit: {unlimited: true, replaces: [{name: b}]}}
`)
	f.expect("a=1; b=1", "OK - 5/6")
	f.expect("a=1; b=1; c=1", "OK - - unlimited")
	if name := f.expect("a=1", "OK 4/5").Statuses[0].CurrentLimit.Name; name != "a" {
		t.Errorf("the limit is named %q", name)
	}
}

func TestEntriesThatReadAlikeHaveTheirOwnCounters(t *testing.T) {
	f := newFixture(t, Options{}, `
- {key: a, rate_limit: &one {unit: day, requests_per_unit: 1}, descriptors: [{key: b, rate_limit: *one}]}
- {key: remote_address, rate_limit: *one}
- {key: masked_remote_address, rate_limit: *one}
`)
	f.expect("a=1_b_2; a=1,b=2; a=1|2; a=192.0.2.1; remote_address=192.0.2.1; masked_remote_address=192.0.2.1; remote_address="+counterKey([]string{"a", "1|2"}),
		"OK"+strings.Repeat(" 0/1", 7))
}
