package api

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
	"github.com/weir/weir/policy"
)

const rules = `
rules:
  - name: user
    match: {path: /api/*}
    key: header:X-Key
    limit: 3/s
    plans: {from: "header:X-Plan", limits: {pro: 30/s}}
    overrides: {monitor: unlimited}
  - {name: all, key: global, limit: 10/min, cost: 2}
  - {name: trial, api_only: true, limit: 1/min, shadow: true}
  - {name: tokens, api_only: true, key: "header:X-Key", limit: 10000/day, overrides: {small: 1440/day}}
  - {name: jobs, api_only: true, algorithm: concurrency, limit: 1/30s}
  - {name: login, api_only: true, limit: 1/15m, count_status: [401], lockout: 1h}
`

type server struct {
	t      testing.TB
	mux    *http.ServeMux
	clock  testbed.Clock
	policy *policy.Policy
	file   string
}

func start(t testing.TB, text string) *server {
	s := &server{t: t, mux: http.NewServeMux(), file: weirtest.File(t, "weir.yaml", text)}
	var err error
	if s.policy, err = policy.Load(s.file, policy.WithClock(s.clock.Now), policy.DecisionsOnly()); err != nil {
		t.Fatal(err)
	}
	Register(s.mux, s.policy, access.NewGuard(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 8080}, access.Token{}, s.policy.Trusts))
	return s
}

func local(method, path, body string) *http.Request {
	r := httptest.NewRequest(method, "http://127.0.0.1:8080"+path, strings.NewReader(body))
	r.RemoteAddr = "127.0.0.1:50000"
	return r
}

// post wants the status, and that the exchange is one that the OpenAPI file describes.
func (s *server) post(path, body string, status int) *httptest.ResponseRecorder {
	s.t.Helper()
	w := httptest.NewRecorder()
	if s.mux.ServeHTTP(w, local(http.MethodPost, path, body)); w.Code != status {
		s.t.Fatalf("%.100s: got %d %s, want %d", body, w.Code, w.Body, status)
	}
	described(s.t, path, body, w)
	return w
}

func (s *server) check(body string, status int) (a answer) {
	s.t.Helper()
	if err := json.Unmarshal(s.post("/v1/check", body, status).Body.Bytes(), &a); err != nil {
		s.t.Fatal(err)
	}
	return a
}

func (s *server) wantRemaining(rule, key string, want int64) {
	s.t.Helper()
	if got := s.check(fmt.Sprintf(`{"rule":%q,"key":%q,"cost":0}`, rule, key), 200).Remaining; got != want {
		s.t.Errorf("%s has %d of %s left, want %d", key, got, rule, want)
	}
}

func (s *server) wantReceipt(path, receipt, more string, open bool) {
	s.t.Helper()
	if got := s.post(path, fmt.Sprintf(`{"receipt":%q%s}`, receipt, more), 200).Body.String(); strings.Contains(got, "true") != open {
		s.t.Errorf("%s: got %s, want %t", path, got, open)
	}
}

func TestCheck(t *testing.T) {
	s := start(t, rules)
	const huge = `"limit":9007199254740991,"remaining":9007199254740991,"retry_after":0,"reset_after":0,"degraded":false,"unlimited":true`
	for _, step := range []struct {
		body   string
		status int
		want   string
	}{
		{`{"rule":"user","key":"a","cost":3}`, 200, `"allowed":true,"rule":"user","limit":3,"remaining":0,"retry_after":0,"reset_after":1,"degraded":false`},
		{`{"rule":"user","key":"a"}`, 429, `"allowed":false,"rule":"user","limit":3,"remaining":0,"retry_after":0.333334,"reset_after":1,"degraded":false`},
		{`{"rule":"user","key":"a","plan":"pro","cost":3}`, 200, `"allowed":true,"rule":"user","limit":30,"remaining":24,"retry_after":0,"reset_after":0.2,"degraded":false`},
		{`{"rule":"user","key":"","cost":4}`, 429, `"allowed":false,"rule":"user","limit":3,"remaining":3,"retry_after":0,"reset_after":0,"degraded":false,"impossible":true`},
		{`{"rule":"user","key":"monitor"}`, 200, `"allowed":true,` + huge},
		{`{"rule":"trial","key":"a","cost":2}`, 200, `"allowed":true,` + huge + `,"shadow_denied":true`},
		{`{"rule":"all"}`, 200, `"allowed":true,"rule":"all","limit":10,"remaining":8,"retry_after":0,"reset_after":12,"degraded":false`},
	} {
		w := s.post("/v1/check", step.body, step.status)
		if got := w.Body.String(); got != "{"+step.want+"}\n" {
			t.Errorf("%s:\n got %s want %s", step.body, got, step.want)
		}
		if got := w.Header().Get("Retry-After"); (got == "1") != strings.Contains(step.want, "0.333334") {
			t.Errorf("%s: Retry-After is %q", step.body, got)
		}
	}
}

func TestSeveralChecksAreAllOrNothing(t *testing.T) {
	s := start(t, rules)
	const both = `{"checks":[{"rule":"all"},{"rule":"user","key":"a","cost":2,"reserve":true}]}`
	if a := s.check(both, 200); a.Rule != "user" || a.Checks[0].Remaining != 8 || a.Checks[0].Receipt != "" || a.Checks[1].Receipt != a.Receipt {
		t.Errorf("got %+v", a)
	}
	if a := s.check(both, 429); a.Rule != "user" || !a.Checks[0].Allowed || a.Checks[1].Allowed || a.Receipt != "" {
		t.Errorf("got %+v", a)
	}
	s.wantRemaining("all", "", 8)
}

func TestBadRequestsNameTheCauseAndChargeNothing(t *testing.T) {
	s := start(t, rules)
	for body, want := range map[string]string{
		``:                                    "whole JSON object",
		`[]`:                                  "whole JSON object",
		`rule=all`:                            "not JSON",
		`{"rule":"all"} {}`:                   "goes on",
		`{"key":"a"}`:                         `rule\" is missing`,
		`{"rule":"al"}`:                       `no rule \"al\"`,
		`{"rule":"user"}`:                     `key\" is missing`,
		`{"rule":"user","key":42}`:            `\"key\" must be a string`,
		"{\"rule\":\"all\",\"key\":\"\xff\"}": "UTF-8",
		`{"rule":"all","cost":1.5}`:           "whole number",
		`{"rule":"all","cost":-1}`:            "negative",
		`{"rule":"all","costs":1}`:            `no field \"costs\"`,
		`{"checks":[]}`:                       "from 1 to 100",
		`{"checks":["all"]}`:                  "list of objects",
		`{"rule":"all","checks":[{"rule":"all"}]}`:                                        "inside each check",
		`{"checks":[{"rule":"all"},{"rule":"gone"}]}`:                                     "no rule",
		`{"checks":[` + strings.Repeat(`{"rule":"all"},`, maxChecks) + `{"rule":"all"}]}`: "from 1 to 100",
	} {
		if got := s.post("/v1/check", body, 400).Body.String(); !strings.Contains(got, want) {
			t.Errorf("%.60s: got %s, want %s", body, got, want)
		}
	}
	s.post("/v1/check", `{"rule":"all","key":"`+strings.Repeat("k", maxBody)+`"}`, 413)
	for _, body := range []string{`{}`, `{"receipt":"x"}`, `{"receipt":"YWxs.x"}`, `{"receipt":"YWxs.","actual":-1}`} {
		s.post("/v1/settle", body, 400)
	}
	s.wantRemaining("all", "", 10)
}

func TestLateChargeCountsIntoDebt(t *testing.T) {
	s := start(t, rules)
	receipt := s.check(`{"rule":"tokens","key":"a","cost":1000,"reserve":true}`, 200).Receipt
	s.wantReceipt("/v1/settle", receipt, `,"actual":14999`, true)
	if a := s.check(`{"rule":"tokens","key":"a"}`, 429); a.RetryAfter != 12*3600 {
		t.Errorf("5,000 short at 10,000 a day: got %+v", a)
	}
}

func TestSettlingKeepsAnOverridesRate(t *testing.T) {
	s := start(t, rules)
	receipt := s.check(`{"rule":"tokens","key":"small","cost":1000,"reserve":true}`, 200).Receipt
	s.clock.Add(10 * time.Minute) // at one a minute
	s.wantReceipt("/v1/settle", receipt, `,"actual":1200`, true)
	s.wantRemaining("tokens", "small", 1440-1200+10)
}

func TestSettlingWithoutActualKeepsTheCharge(t *testing.T) {
	s := start(t, rules)
	s.wantReceipt("/v1/settle", s.check(`{"rule":"tokens","key":"a","cost":1000,"reserve":true}`, 200).Receipt, "", true)
	s.wantRemaining("tokens", "a", 9000)
}

func TestOneReceiptSettlesAllOfACall(t *testing.T) {
	s := start(t, rules)
	a := s.check(`{"reserve":true,"checks":[{"rule":"jobs","key":"a"},{"rule":"tokens","key":"a","cost":1000},{"rule":"user","key":"monitor"}]}`, 200)
	s.post("/v1/settle", `{"receipt":"`+a.Receipt+`~broken","actual":0}`, 400)
	s.wantReceipt("/v1/settle", a.Receipt, `,"actual":200`, true)
	s.wantRemaining("tokens", "a", 9800)
	s.check(`{"rule":"jobs","key":"a"}`, 200)
}

func TestLeaseLapsesUnlessRenewed(t *testing.T) {
	s := start(t, rules)
	const ask = `{"rule":"jobs","key":"a"}`
	receipt := s.check(ask, 200).Receipt
	for range 3 {
		s.clock.Add(20 * time.Second)
		s.wantReceipt("/v1/renew", receipt, "", true)
		s.check(ask, 429)
	}
	s.clock.Add(31 * time.Second)
	s.wantReceipt("/v1/renew", receipt, "", false)
	s.check(ask, 200)
}

func TestLoginBySecondCall(t *testing.T) {
	s := start(t, rules)
	const ask = `{"rule":"login","key":"a"}`
	for _, actual := range []string{"0", "0", "1"} {
		s.wantReceipt("/v1/settle", s.check(ask, 200).Receipt, `,"actual":`+actual, true)
	}
	if a := s.check(ask, 429); !a.LockedOut || a.RetryAfter != 3600 {
		t.Errorf("got %+v", a)
	}
}

func TestReceiptOfAChangedRuleIsExpired(t *testing.T) {
	s := start(t, rules)
	a := s.check(`{"reserve":true,"checks":[{"rule":"all"},{"rule":"tokens","key":"a"}]}`, 200)
	if err := os.WriteFile(s.file, []byte(`rules: [{name: all, key: global, limit: 10/hour}]`), 0o600); err != nil || s.policy.Reload() != nil {
		t.Fatal("no reload", err)
	}
	for _, c := range a.Checks {
		s.wantReceipt("/v1/settle", c.Receipt, `,"actual":5`, false)
	}
	s.wantRemaining("all", "", 10)
}

func TestAuth(t *testing.T) {
	s := start(t, `rules: [{name: one, limit: 1/min}]`)
	for i, step := range []struct {
		path   string
		header http.Header
		status int
	}{
		{"/v1/auth", nil, 200},
		{"/v1/auth", nil, 429},
		{"/v1/auth/nginx", nil, 403},
		{"/v1/auth/nginx", http.Header{"X-Forwarded-For": {"192.0.2.9, 192.0.2.1"}}, 200},
		{"/v1/auth", http.Header{"X-Forwarded-For": {"192.0.2.8, 192.0.2.1"}}, 429},
		{"/v1/auth", http.Header{"X-Forwarded-Uri": {"/a", "/b"}}, 400},
		{"/v1/auth", http.Header{"X-Forwarded-Uri": {"/%zz"}}, 400},
	} {
		w, r := httptest.NewRecorder(), local(http.MethodGet, step.path, "")
		maps.Copy(r.Header, step.header)
		s.mux.ServeHTTP(w, r)
		if w.Code != step.status || (w.Header().Get("Retry-After") == "60") != slices.Contains([]int{403, 429}, w.Code) {
			t.Errorf("step %d: got %d with %v", i, w.Code, w.Header())
		}
	}
}

func TestParallelChecksAdmitExactlyTheLimit(t *testing.T) {
	s := start(t, `rules: [{name: r, limit: 100/min}]`)
	var (
		wg      sync.WaitGroup
		allowed atomic.Int64
	)
	for range 300 {
		wg.Go(func() {
			w := httptest.NewRecorder()
			if s.mux.ServeHTTP(w, local(http.MethodPost, "/v1/check", `{"rule":"r","key":"a"}`)); w.Code == http.StatusOK {
				allowed.Add(1)
			}
		})
	}
	if wg.Wait(); allowed.Load() != 100 {
		t.Errorf("%d were allowed", allowed.Load())
	}
}

func FuzzBodies(f *testing.F) {
	s := start(f, rules)
	f.Add(`{"rule":"user","key":"a","cost":9223372036854775807,"plan":"pro","reserve":true}`)
	f.Add(`{"checks":[{"rule":"jobs","key":"a"},{"rule":"all","cost":0}]}`)
	f.Add(`{"receipt":"` + s.check(`{"rule":"tokens","key":"a","reserve":true}`, 200).Receipt + `","actual":5}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, path := range []string{"/v1/check", "/v1/renew", "/v1/settle"} {
			w := httptest.NewRecorder()
			if s.mux.ServeHTTP(w, local(http.MethodPost, path, body)); w.Code >= 500 || !json.Valid(w.Body.Bytes()) {
				t.Errorf("%s: got %d %s", path, w.Code, w.Body)
			}
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	s := start(b, `rules: [{name: r, limit: 1000000000/s}]`)
	w, r, body := httptest.NewRecorder(), local(http.MethodPost, "/v1/check", ""), new(strings.Reader)
	w.Body, r.Body = nil, io.NopCloser(body)
	b.ReportAllocs()
	for b.Loop() {
		body.Reset(`{"rule":"r","key":"alice"}`)
		clear(w.Header())
		s.mux.ServeHTTP(w, r)
	}
}
