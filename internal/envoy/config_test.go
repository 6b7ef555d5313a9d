package envoy

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/testbed"
)

func loadText(t testing.TB, text string) (*Service, error) {
	return Load(write(t, filepath.Join(t.TempDir(), "f.yaml"), text), Options{})
}

func ruleList(s *Service) (list []string) {
	for _, r := range s.Rules() {
		list = append(list, r.Name+" "+strings.Fields(r.Limiter.Limit().String())[0])
	}
	return list
}

func TestLoadErrors(t *testing.T) {
	limit := func(fields string) string { return "domain: d\ndescriptors:\n- key: a\n  rate_limit: {" + fields + "}" }
	for text, want := range map[string]string{
		"":                                    "1:1: the file needs a domain",
		"domain: ''":                          "1:9: the file needs a domain",
		"- domain: d":                         "1:1: the file takes fields",
		"domain: [":                           "not valid YAML",
		"domain: d\n5: x":                     `2:1: unknown field "5"`,
		"domain: d\ndescriptor: []":           `2:1: unknown field "descriptor": did you mean "descriptors"?`,
		"domain: d\ndescriptors: {key: a}":    "2:14: descriptors takes a list",
		"domain: d\ndescriptors: [a]":         "2:15: a descriptor takes fields",
		"domain: d\ndescriptors: [{}]":        "2:15: a descriptor needs a key",
		"domain: d\ndescriptors: [{key: []}]": "key takes a single value",
		"domain: d\ndescriptors:\n- {key: a, value: b}\n- {key: a_b}":     "4:9: a descriptor with this key and value is already at",
		"domain: d\ndescriptors: [{key: a, share_threshold: true}]":       "share_threshold needs a value with a *",
		"domain: d\ndescriptors: [{key: a, shadow_mode: maybe}]":          "shadow_mode must be true or false",
		"domain: d\ndescriptors: [{key: a, metadata: [1]}]":               "metadata takes a map",
		"domain: d\ndescriptors: [{key: a, burst: 1}]":                    "burst belongs inside rate_limit",
		"domain: d\ndescriptors: [{key: a, <<: 1}]":                       "<< takes a map",
		limit("requests_per_unit: 1"):                                     "4:15: rate_limit needs a unit",
		limit("unit: minutes"):                                            `4:22: unknown unit "minutes"`,
		limit("unit: unknown"):                                            `unknown unit "unknown"`,
		limit("unit: day, requests_per_unit: -1"):                         "from 0 to 4294967295",
		limit("unit: day, requests_per_unit: 4294967296"):                 "from 0 to 4294967295",
		limit("unit: day, unlimited: true"):                               "an unlimited limit has no unit",
		limit("period: 5m, unlimited: true"):                              "an unlimited limit has no period",
		limit("unit: day, replaces: [{name: ''}]"):                        "needs the name of another limit",
		limit("unit: day, name: n, replaces: [{name: n}]"):                "cannot replace its own name",
		limit("unit: day, period: 5m"):                                    "period takes the place of unit",
		limit("period: 5"):                                                "not a length of time",
		limit("period: 0s"):                                               "above zero",
		limit("period: 2y"):                                               "at most 366 days",
		limit("unit: day, burst: 5"):                                      "burst needs algorithm: token_bucket",
		limit("unit: day, algorithm: token_bucket, burst: 0"):             "burst must be a whole number from 1",
		limit("unit: day, algorithm: leaky"):                              `unknown algorithm "leaky"`,
		limit("unit: day, algorithm: concurrency, requests_per_unit: 10"): "concurrency cannot be limited here",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want only %q", text, err, want)
		}
	}
}

func TestWhatUpstreamForgives(t *testing.T) {
	s, err := loadText(t, "\ufeff"+strings.ReplaceAll(`domain: d
descriptors:
- &base
  key: a
  value: 010
  descriptors:
  shadow_mode: y
  rate_limit: {unit: Hour, requests_per_unit: 0x10, shadow_mode: false}
- <<: *base
  value: true
- {key: b, value: , rate_limit: {unlimited: yes, unit: none}}
- {key: c, key: e, rate_limit: {unit: day}}
- {key: f, rate_limit: }
- {key: g, value: h.i, rate_limit: {unlimited: true}}
- {key: g, value: h, descriptors: [{key: i, rate_limit: {unlimited: true}}]}
`, "\n", "\r\n"))
	must(t, err)
	want := []string{"d.a_010 16/hour", "d.a_true 16/hour", "d.b unlimited", "d.e 0/day", "d.g_h.i unlimited", "d.g_h.i#6 unlimited"}
	if got := ruleList(s); !slices.Equal(got, want) || !s.Rules()[1].Shadow {
		t.Errorf("rules %q", got)
	}
	warnings := s.Warnings()
	for i, want := range []string{"8:53: shadow_mode has no effect in rate_limit", "12:12: this key overrules", "12:32: requests_per_unit is missing"} {
		if len(warnings) != 3 || !strings.Contains(warnings[i], want) {
			t.Errorf("no %q in %q", want, warnings)
		}
	}
}

func TestRealFiles(t *testing.T) {
	const dir = "../../../shared/data/envoy"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("../shared/data is absent")
	}
	s, err := Load(dir, Options{})
	must(t, err)
	if rules := ruleList(s); len(rules) != 12 || len(s.Warnings()) != 0 || !slices.Contains(rules, "agentgateway.method_GET.path_/ 5/min") {
		t.Errorf("rules %q, warnings %q", rules, s.Warnings())
	}
}

func TestOneDomainInSeveralFiles(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/one.yaml", "domain: d\ndescriptors: [{key: a, rate_limit: {unlimited: true}}]")
	write(t, dir+"/below/two", "domain: d\ndescriptors: [{key: b, rate_limit: {unlimited: true}}]")
	if _, err := Load(dir, Options{}); err == nil || !strings.Contains(err.Error(), `one.yaml:1:9: domain "d" is already at `+dir+"/below/two:1:9") {
		t.Errorf("got %v", err)
	}
	s, err := Load(dir, Options{MergeDomains: true})
	must(t, err)
	if got := ruleList(s); !slices.Equal(got, []string{"d.b unlimited", "d.a unlimited"}) {
		t.Errorf("rules %q", got)
	}
}

func TestIsConfig(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]bool{
		dir: true, write(t, dir+"/a", "domain: d"): true, write(t, dir+"/b", "descriptors: []"): true,
		write(t, dir+"/c", "rules: [{name: domain}]"): false, write(t, dir+"/d", "[domain]"): false, dir + "/absent": false,
	} {
		if IsConfig(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestReloadKeepsUse(t *testing.T) {
	var log strings.Builder
	f := newFixture(t, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, " [{key: a, rate_limit: {unit: day, requests_per_unit: 5}}]")
	f.expect("a=1 +4", "OK 1/5")
	must(t, f.rewrite(" [{key: a, value: 1, detailed_metric: true, rate_limit: {period: 24h, requests_per_unit: 10}}]"))
	f.expect("a=1 +3", "OK 3/10")
	if f.rewrite(" [{}]") == nil {
		t.Error("a bad file was taken")
	}
	f.expect("a=1 +0", "OK 3/10")
	must(t, f.rewrite(" [{key: a, rate_limit: {unit: day, requests_per_unit: 5}}]"))
	f.expect("a=1", "OVER over/5")
	must(t, f.rewrite(" [{key: a, rate_limit: {unit: hour, requests_per_unit: 5}}]"))
	f.expect("a=1", "OK 4/5")
	if strings.Count(log.String(), "starts afresh") != 1 || strings.Count(log.String(), "keeping the old") != 1 {
		t.Errorf("the log says:\n%s", &log)
	}
}

// TestConfigMap changes a directory in the steps that the kubelet takes.
func TestConfigMap(t *testing.T) {
	dir := t.TempDir()
	publish := func(version, count string) {
		write(t, filepath.Join(dir, version, "config.yaml"), "domain: d\ndescriptors: [{key: a, rate_limit: {unit: day, requests_per_unit: "+count+"}}]")
		must(t, os.Symlink(version, dir+"/..data_tmp"))
		must(t, os.Rename(dir+"/..data_tmp", dir+"/..data"))
	}
	publish("..2026_01", "5")
	must(t, os.Symlink("..data/config.yaml", dir+"/config.yaml"))
	var reloads atomic.Int32
	s, err := Load(dir, Options{Clock: new(testbed.Clock).Now, OnReload: func(err error) {
		if err == nil {
			reloads.Add(1)
		}
	}})
	must(t, err)
	f := &fixture{TB: t, Service: s}
	f.expect("a=1", "OK 4/5")

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() { s.Watch(ctx); close(stopped) }()
	publish("..2026_02", "9")
	must(t, os.RemoveAll(dir+"/..2026_01"))
	testbed.Eventually(t, "a reload", func() bool { return reloads.Load() > 0 })
	f.expect("a=1", "OK 7/9")
	stop()
	<-stopped
}

func FuzzLoad(f *testing.F) {
	f.Add("domain: d\ndescriptors:" + quotas)
	f.Add("domain: d\ndescriptors:\n- &a {key: group, value: '*', share_threshold: y, detailed_metric: on, metadata: {a: [1, .inf, ~]}, rate_limit: {period: 5m, algorithm: token_bucket, burst: 2, replaces: [{name: x}]}}\n- {<<: [*a], key: small}")
	path := filepath.Join(f.TempDir(), "f.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Load(write(t, path, text), Options{Headers: true, Metadata: true})
		if err != nil {
			if !strings.HasPrefix(err.Error(), path+":") {
				t.Fatalf("an error without a place: %v", err)
			}
			return
		}
		resp, err := s.decide(t.Context(), request("group=g; small=u +2; large=u,b=1"))
		if err != nil || resp.DynamicMetadata == nil {
			t.Fatal(resp, err)
		}
	})
}
