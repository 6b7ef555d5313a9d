package dashboard

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/testbed"
)

// rig is a dashboard whose limiters' clock stands still.
type rig struct {
	*Dashboard
	t     *testing.T
	clock testbed.Clock
	log   bytes.Buffer
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t}
	r.Dashboard = New(WithLogger(slog.New(slog.NewTextHandler(&r.log, nil))))
	return r
}

var login = weir.Limit{Count: 2, Per: time.Minute, Lockout: time.Hour}

func (r *rig) limiter(name string, limit weir.Limit, opts ...weir.Option) *weir.Limiter {
	r.t.Helper()
	l, err := weir.New(name, limit, append(opts, weir.WithObserver(r.Observer(name)), weir.WithClock(r.clock.Now))...)
	if err != nil {
		r.t.Fatal(err)
	}
	return l
}

// send makes n requests, and reports whether the last passed.
func (r *rig) send(l *weir.Limiter, key string, n int) (passed bool) {
	r.t.Helper()
	for range n {
		d, err := l.Allow(r.t.Context(), key)
		if err != nil {
			r.t.Fatal(err)
		}
		passed = d.Allowed
	}
	return passed
}

// serve puts a local program's request to h. Headers are names and values in
// turn, among which "Host" and "Peer" set those.
func serve(h http.Handler, method, path, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, path, strings.NewReader(body))
	r.Host, r.RemoteAddr = "127.0.0.1:8090", "127.0.0.1:40000"
	for i := 0; i < len(headers); i += 2 {
		switch name, value := headers[i], headers[i+1]; name {
		case "Host":
			r.Host = value
		case "Peer":
			r.RemoteAddr = value
		default:
			r.Header.Set(name, value)
		}
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func decode[T any](t *testing.T, w *httptest.ResponseRecorder) (v T) {
	t.Helper()
	if err := json.Unmarshal(w.Body.Bytes(), &v); err != nil || w.Code != http.StatusOK {
		t.Fatalf("%d %s: %v", w.Code, w.Body, err)
	}
	return v
}

func ask(t *testing.T, h http.Handler, path string, q admin.Question) admin.Answer {
	t.Helper()
	body, _ := json.Marshal(q)
	return decode[admin.Answer](t, serve(h, http.MethodPost, path, string(body)))
}

func look(t *testing.T, h http.Handler, rule string) overview {
	t.Helper()
	return decode[overview](t, serve(h, http.MethodGet, overviewPath+"?rule="+rule, ""))
}

func TestAccess(t *testing.T) {
	const remote, bearer = "192.0.2.1:40000", "Bearer open sesame"
	token := Token("open sesame\n")
	admins := If(func(r *http.Request) bool { return r.Header.Get("Cookie") == "role=admin" })
	for name, c := range map[string]struct {
		access  Access
		headers []string
		want    int
	}{
		"zero value":           {Access{}, nil, 403},
		"empty token":          {Token(" "), []string{"Authorization", "Bearer "}, 403},
		"no token given":       {token, nil, 401},
		"wrong token":          {token, []string{"Authorization", "Bearer open"}, 401},
		"token, from anywhere": {token, []string{"Authorization", bearer, "Peer", remote, "Host", "weir.example"}, 200},
		"token, cross-site":    {token, []string{"Authorization", bearer, "Sec-Fetch-Site", "cross-site"}, 403},
		"local":                {Local(), nil, 200},
		"local, IPv6":          {Local(), []string{"Peer", "[::1]:1", "Host", "[::1]:8090"}, 200},
		"local page":           {Local(), []string{"Host", "localhost:8090", "Origin", "http://localhost:8090"}, 200},
		"remote peer":          {Local(), []string{"Peer", remote}, 403},
		"foreign host":         {Local(), []string{"Host", "localhost.example:8090", "Sec-Fetch-Site", "same-origin"}, 403},
		"through a proxy":      {Local(), []string{"X-Forwarded-For", "192.0.2.1"}, 403},
		"another port's page":  {Local(), []string{"Sec-Fetch-Site", "same-site"}, 403},
		"foreign origin":       {Local(), []string{"Origin", "http://other.example"}, 403},
		"administrator":        {admins, []string{"Cookie", "role=admin", "Peer", remote}, 200},
		"other user":           {admins, []string{"Cookie", "role=user"}, 403},
		"borrowed cookie":      {admins, []string{"Cookie", "role=admin", "Sec-Fetch-Site", "cross-site"}, 403},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			l := r.limiter("login", login)
			r.send(l, "alice", 3)
			h := r.Handler(c.access, Limiters(l))
			for path, method := range map[string]string{"/": "GET", overviewPath: "GET", admin.PeekPath: "POST", admin.ResetPath: "POST"} {
				w := serve(h, method, path, `{"rule":"login","key":"alice"}`, c.headers...)
				if w.Code != c.want || c.want != 200 && strings.Contains(w.Body.String(), "alice") {
					t.Errorf("%s: %d %.200s, want %d", path, w.Code, w.Body, c.want)
				}
			}
			if reset := r.send(l, "alice", 1); reset != (c.want == 200) {
				t.Errorf("reset: %v", reset)
			}
		})
	}
}

func TestOtherSitesMayOnlyLinkToThePage(t *testing.T) {
	h := New().Handler(Local())
	for _, c := range []struct {
		method, path, dest string
		want               int
	}{{"GET", "/", "document", 200}, {"GET", "/", "iframe", 403}, {"GET", overviewPath, "document", 403}, {"POST", admin.ResetPath, "document", 403}} {
		if w := serve(h, c.method, c.path, "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", c.dest); w.Code != c.want {
			t.Errorf("%v: got %d", c, w.Code)
		}
	}
}

func TestAnyPrefixWorksStrippedOrNot(t *testing.T) {
	h := New().Handler(Local())
	for _, mounted := range []http.Handler{h, http.StripPrefix("/a/b", h), http.StripPrefix("/a/b/", h)} {
		for path, want := range map[string]int{"/a/b/": 200, "/a/b" + overviewPath: 200, "/a/b" + admin.ResetPath: 405, "/a/b/metric": 404} {
			if w := serve(mounted, http.MethodGet, path, ""); w.Code != want {
				t.Errorf("%s: got %d, want %d", path, w.Code, want)
			}
		}
	}
}

func TestBadQuestionsNameTheirFault(t *testing.T) {
	r := newRig(t)
	h := r.Handler(Local(), Limiters(r.limiter("login", login), r.limiter("api", login)))
	for body, want := range map[string]string{
		``:                                      "must be JSON",
		`{"rule":"login","kee":"a"}`:            "kee",
		`{"rule":"login"}`:                      "either",
		`{"rule":"api","key":"a","ref":"YQ=="}`: "either",
		`{"rule":"s3cret","key":"login"}`:       "The rules are: login, api.",
		`{"key":"` + strings.Repeat("x", maxQuestion): "64 KiB",
	} {
		w := serve(h, http.MethodPost, admin.ResetPath, body)
		if got := w.Body.String(); w.Code/100 != 4 || !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
			t.Errorf("%.40s: got %d %s, want %q", body, w.Code, got, want)
		}
	}
}

func TestAKeyIsFoundAsAPersonKnowsIt(t *testing.T) {
	for typed, stored := range map[string]string{
		"alice":                  "alice",
		"s3cret":                 weir.SecretKey("s3cret"),
		weir.SecretKey("s3cret"): weir.SecretKey("s3cret"),
		"2001:db8::7":            "2001:db8::/64",
		"::ffff:192.0.2.1":       "192.0.2.1",
		"192.0.2.1":              "ip:192.0.2.1",
	} {
		r := newRig(t)
		l := r.limiter("login", login)
		h, q := r.Handler(Local(), Limiters(l)), admin.Question{Rule: "login", Key: typed}
		if ask(t, h, admin.ResetPath, q).InUse || r.log.Len() > 0 {
			t.Errorf("%s: an unused key counts as reset: %s", typed, &r.log)
		}
		r.send(l, stored, 3)
		r.send(l, "bystander", 3)
		for _, path := range []string{admin.PeekPath, admin.ResetPath} {
			if a := ask(t, h, path, q); a.Key != stored || !a.Limits[0].LockedOut || a.Limits[0].RetryAfter != 3600 {
				t.Errorf("%s %s: %+v", path, typed, a)
			}
		}
		if !r.send(l, stored, 2) || r.send(l, "bystander", 1) {
			t.Errorf("%s: the wrong keys were reset", typed)
		}
		if log := r.log.String(); !strings.Contains(log, "key="+stored) || strings.Contains(log, "s3cret") {
			t.Errorf("%s: logged %s", typed, log)
		}
	}
}

func TestAnUnusedSecretIsNotShownBack(t *testing.T) {
	r := newRig(t)
	l := r.limiter("api", login)
	r.send(l, weir.SecretKey("another"), 1)
	for _, typed := range []string{"s3cret", weir.SecretKey("s3cret")} {
		if a := ask(t, r.Handler(Local(), Limiters(l)), admin.PeekPath, admin.Question{Rule: "api", Key: typed}); a.Key != weir.SecretKey("s3cret") {
			t.Errorf("%s is shown as %s", typed, a.Key)
		}
	}
}

func TestAnyListedKeyCanBeReset(t *testing.T) {
	r := newRig(t)
	l := r.limiter("login", login)
	h, keys := r.Handler(Local(), Limiters(l)), []string{"", "\xff\x00", "..", " a/b?c "}
	for _, key := range keys {
		r.send(l, key, 3)
	}
	for _, o := range look(t, h, "login").Selected.Offenders {
		ask(t, h, admin.ResetPath, admin.Question{Rule: "login", Ref: o.Ref})
	}
	for _, key := range keys {
		if !r.send(l, key, 1) {
			t.Errorf("%q is still locked out", key)
		}
	}
}

func TestPlansAreAllShownAndAllReset(t *testing.T) {
	r := newRig(t)
	free := r.limiter("api", login)
	pro, _ := free.With(weir.Limit{Count: 5, Per: time.Hour})
	h := r.Handler(Local(), Limiters(free, pro))
	r.send(pro, "alice", 6)
	if s := look(t, h, "api").Selected.Offenders[0].State; s.Allowed || s.Limit != "5/hour" {
		t.Errorf("alice is listed as %+v", s)
	}
	a := ask(t, h, admin.ResetPath, admin.Question{Rule: "api", Key: "alice"})
	if len(a.Limits) != 2 || a.Limits[0].Remaining != 2 || a.Limits[1].Remaining != 0 || !r.send(pro, "alice", 5) {
		t.Errorf("the reset found %+v", a)
	}
}

func TestOverviewOpensOnTheRuleThatDeniesMost(t *testing.T) {
	r := newRig(t)
	busy, strict := r.limiter("busy", weir.Limit{Unlimited: true}), r.limiter("strict", login)
	h := r.Handler(Local(), Limiters(busy), nil, Limiters(strict))
	r.send(busy, "alice", 100)
	r.send(strict, "alice", 5)
	r.send(strict, "bob", 9)
	o := look(t, h, "removed")
	if s := o.Selected; s.Name != "strict" || s.Counts != [results]int64{4, 10, 0} || s.Offenders[0].Key != "bob" || s.Offenders[0].Denials != 7 {
		t.Errorf("got %+v, %+v", s.ruleSummary, s.Offenders)
	}
	if o.Rules[0].Counts[allowed] != 100 || o.Store.Keys != 2 || look(t, h, "busy").Selected.Name != "busy" {
		t.Errorf("got %+v, %+v", o.Rules, o.Store)
	}
}

func TestAPlainLimiterUsedAsAShadowIsShownAsOne(t *testing.T) {
	r := newRig(t)
	l := r.limiter("trial", login)
	for range 3 {
		_, _ = weir.AllowAll(t.Context(), []weir.Check{{Limiter: l, Key: "alice", Shadow: true}})
	}
	if s := look(t, r.Handler(Local(), Limiters(l)), "trial").Selected; !s.Shadow || s.Counts != [results]int64{2, 0, 1} {
		t.Errorf("got %+v", s.ruleSummary)
	}
}
