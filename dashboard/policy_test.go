package dashboard

import (
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/weirtest"
	"github.com/weir/weir/policy"
)

var application = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

func (r *rig) policy(path string) *policy.Policy {
	r.t.Helper()
	p, err := policy.Load(path, policy.WithObserver(r.Observer), policy.WithClock(r.clock.Now), policy.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		r.t.Fatal(err)
	}
	return p
}

func TestWhateverAPolicyListsCanBeReset(t *testing.T) {
	values := []string{"s3cret", "", "A|b%7C", "192.0.2.9", "ip:192.0.2.9", "id:" + strings.Repeat("0", 32), "\xff <i> ", strings.Repeat("x", 300)}
	for _, key := range []string{
		"ip", "global", "path", "query:k", "query:k, reveal: true", "[ip, path]", "[ip, query:k]", "[query:k, ip], reveal: true",
	} {
		for _, value := range values {
			r := newRig(t)
			p := r.policy(weirtest.File(t, "weir.yaml", "rules: [{name: r, limit: 1/hour, lockout: 1h, key: "+key+"}]"))
			h := r.Handler(Local(), Policy(p))
			request := func() int {
				path := "/" + url.PathEscape(strings.ReplaceAll(value, "s3cret", "a")) + "?k=" + url.QueryEscape(value)
				return serve(p.Middleware(application), http.MethodGet, path, "", "Peer", "[2001:db8::1]:1").Code
			}
			request()
			request()
			o := look(t, h, "r").Selected.Offenders[0]
			if !o.State.LockedOut || strings.Contains(o.Key, "s3cret") && !strings.Contains(key, "reveal") {
				t.Errorf("key %s, value %.40q: listed as %q, %+v", key, value, o.Key, o.State)
			}
			if ask(t, h, admin.ResetPath, admin.Question{Rule: "r", Ref: o.Ref}); request() != http.StatusOK {
				t.Errorf("key %s, value %.40q: resetting %q did nothing", key, value, o.Key)
			}
		}
	}
}

func TestAListKeyIsTypedWithBars(t *testing.T) {
	r := newRig(t)
	p := r.policy(weirtest.File(t, "weir.yaml", "rules: [{name: r, limit: 1/hour, key: [ip, query:k]}]"))
	serve(p.Middleware(application), http.MethodGet, "/?k=alice", "", "Peer", "[2001:db8::1]:1")
	if a := ask(t, r.Handler(Local(), Policy(p)), admin.PeekPath, admin.Question{Rule: "r", Key: "2001:db8::2|alice"}); !a.InUse {
		t.Errorf("got %+v", a)
	}
}

func TestPlansOverridesAndReloads(t *testing.T) {
	const kept = `rules:
  - name: api
    key: header:X-Key
    limit: 1/min
    plans: {from: "header:X-Plan", limits: {pro: 2/hour}}
    overrides: {big: 3/day}
trusted_proxies: [127.0.0.1]
`
	r := newRig(t)
	path := weirtest.File(t, "weir.yaml", strings.Replace(kept, "rules:", "rules:\n  - {name: removed, limit: 9/s}", 1))
	p := r.policy(path)
	h := r.Handler(Local(), Policy(p))
	request := func(key string) int {
		return serve(p.Middleware(application), http.MethodGet, "/", "", "X-Key", key, "X-Plan", "pro").Code
	}
	for range 4 {
		request("small")
		request("big")
	}
	if err := os.WriteFile(path, []byte(kept), 0o600); err != nil || p.Reload() != nil {
		t.Fatal("the reload failed", err)
	}
	o := look(t, h, "api")
	if len(o.Rules) != 1 || o.Rules[0].Counts != [results]int64{5, 3, 0} {
		t.Fatalf("after the reload: %+v", o.Rules)
	}
	for i, want := range []string{"2/hour", "3/day"} {
		offender := o.Selected.Offenders[i]
		if s := offender.State; s.Limit != want || s.Allowed {
			t.Errorf("%s is listed as %+v, want denied by %s", offender.Key, s, want)
		}
		ask(t, h, admin.ResetPath, admin.Question{Rule: "api", Ref: offender.Ref})
	}
	if request("small") != http.StatusOK || request("big") != http.StatusOK {
		t.Error("a key is still denied")
	}
}
