package envoy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
)

const routeJSON = `{"entries":[{"key":"route","value":"r"}]}`

func TestJSON(t *testing.T) {
	f := newFixture(t, Options{}, groupAndRoute)
	for _, c := range []struct {
		body   string
		status int
		want   string
	}{
		{`{"domain":"d","hits_addend":2,"descriptors":[` + routeJSON + `]}`, 200,
			`{"overallCode":"OK","statuses":[{"code":"OK","currentLimit":{"requestsPerUnit":3,"unit":"MINUTE"},"limitRemaining":1,"durationUntilReset":"60s"}]}`},
		{`{"domain":"d","hitsAddend":2,"descriptors":[` + routeJSON + `]}`, 429, `"overallCode":"OVER_LIMIT"`},
		{``, 400, "not a RateLimitRequest"},
		{`{"domian":"d"}`, 400, "domian"},
		{`{"descriptors":[{}]}`, 400, "no domain"},
		{`{"domain":"d"}`, 400, "no descriptors"},
		{`{"domain":"d","descriptors":[{"limit":{"requestsPerUnit":1}}]}`, 400, "needs a unit"},
		{`{"domain":"d","descriptors":[{"limit":{"unit":"YEAR","unitMultiplier":4294967295}}]}`, 400, "more than 366 days"},
		{`{"domain":"d","descriptors":[` + strings.Repeat("{},", 1000) + `{}]}`, 400, "the most is 1000"},
		{strings.Repeat(" ", maxRequestBytes+1), 413, "1 MiB"},
	} {
		w := httptest.NewRecorder()
		f.ServeJSON(w, httptest.NewRequest(http.MethodPost, "/json", strings.NewReader(c.body)))
		squash := strings.NewReplacer(" ", "").Replace
		if w.Code != c.status || !strings.Contains(squash(w.Body.String()), squash(c.want)) {
			t.Errorf("%.80s: got %d %s", c.body, w.Code, w.Body)
		}
	}
	for result, want := range map[string]float64{"allowed": 1, "denied": 1, "invalid": 8, "error": 0} {
		if got := testutil.ToFloat64(f.metrics.requests.WithLabelValues(result)); got != want {
			t.Errorf("%v requests counted as %s", got, result)
		}
	}
}

func TestHealthcheck(t *testing.T) {
	f := newFixture(t, Options{}, groupAndRoute)
	for _, want := range []int{200, 500} {
		w := httptest.NewRecorder()
		if f.ServeHealth(w, nil); w.Code != want {
			t.Errorf("got %d, want %d", w.Code, want)
		}
		f.Drain()
	}
}

func BenchmarkJSON(b *testing.B) {
	f := newFixture(b, Options{}, groupAndRoute)
	r, w := httptest.NewRequest(http.MethodPost, "/json", nil), &httptest.ResponseRecorder{}
	b.ReportAllocs()
	for b.Loop() {
		r.Body = io.NopCloser(strings.NewReader(`{"domain":"d","descriptors":[` + routeJSON + "," + routeJSON + "," + routeJSON + `]}`))
		f.ServeJSON(w, r)
	}
}
