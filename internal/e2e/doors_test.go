package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
	"github.com/weir/weir/policy"
	"github.com/weir/weir/redisstore"
)

const doorsPolicy = `
trusted_proxies: [127.0.0.1, 10.0.0.0/8]
exempt: [198.51.100.0/24, {path: /healthz}]
rules:
  - {name: address, limit: 4/day}
  - name: keyed
    match: {path: /api/*}
    key: header:X-API-Key
    limit: 1/day
    plans: {from: "header:X-Plan", limits: {pro: 2/day}}
    overrides: {monitor: unlimited}
  - {name: login, match: {method: POST, path: /login}, limit: 1/day, algorithm: sliding_log}
  - {name: export, match: {host: export.example}, key: "query:team", limit: 3/day, cost: 2}
  - {name: trial, match: {path: /trial}, limit: 0/day, shadow: true}
`

// Each row is sent in turn. It gives the start of the RateLimit header to expect.
var doorsTable = []struct {
	client, request, header string
	status                  int
	rateLimit               string
}{
	{"192.0.2.1", "GET /", "", 200, `"address";r=3`},
	{"::ffff:192.0.2.1", "GET /", "", 200, `"address";r=2`},
	{"203.0.113.9, 192.0.2.1, 10.1.1.1", "GET /", "", 200, `"address";r=1`},
	{"192.0.2.1:5000", "GET /trial", "", 200, `"address";r=0`},
	{"192.0.2.1", "GET /", "", 429, `"address";r=0`},
	{"192.0.2.1", "GET /healthz", "", 200, ""},
	{"192.0.2.1", "GET /healthz/../x", "", 429, `"address";r=0`},
	{"198.51.100.7", "GET /", "", 200, ""},

	{"2001:db8::1", "POST /login", "", 200, `"login";r=0`},
	{"2001:db8::2", "POST //LOGIN/;a=b?c", "", 429, `"login";r=0`},
	{"2001:db8::3", "POST /x/../%6cogin", "", 429, `"login";r=0`},
	{"2001:db8::4", "GET /login", "", 200, `"address";r=2`},

	{"192.0.2.2", "GET /api/a", "X-API-Key: one", 200, `"keyed";r=0`},
	{"192.0.2.3", "HEAD /api", "X-API-Key: one", 429, `"keyed";r=0`},
	{"192.0.2.3", "GET /api/a", "X-API-Key: one\nX-Plan: pro", 200, `"keyed";r=0`},
	{"192.0.2.3", "GET /api/a", "X-API-Key: monitor", 200, `"address";r=2`},
	{"192.0.2.3", "GET /api/a", "X-API-Key: two\nX-API-Key: three", 400, ""},
	{"192.0.2.3", "GET /api/a", "", 200, `"keyed";r=0`},
	{"192.0.2.3", "GET /api/a", "", 429, `"keyed";r=0`},

	{"192.0.2.4", "GET /?team=a", "Host: export.example", 200, `"export";r=1`},
	{"192.0.2.5", "GET /?team=a", "Host: EXPORT.example:443", 429, `"export";r=1`},
	{"192.0.2.5", "GET /?team=b", "Host: export.example", 200, `"export";r=1`},
}

func TestEveryDoorGivesTheSameVerdicts(t *testing.T) {
	onBothStores(t, func(t *testing.T, store string) {
		serve := func(flags ...string) string {
			return weirtest.Serve(t, append(flags, config(t, doorsPolicy), store, patient)...).URL
		}
		middleware, proxy := startMiddleware(t, store), serve("--namespace=proxy", "--upstream", startApp(t, sayOK))
		auth := serve("--namespace=auth")
		doors := map[string]func(request string, headers []string) reply{
			"middleware": func(request string, headers []string) reply { return send(middleware, request, "", headers...) },
			"proxy":      func(request string, headers []string) reply { return send(proxy, request, "", headers...) },
			"forward auth": func(request string, headers []string) reply {
				method, uri, _ := strings.Cut(request, " ")
				for i := range headers {
					headers[i] = strings.Replace(headers[i], "Host:", "X-Forwarded-Host:", 1)
				}
				return send(auth, "GET /v1/auth", "", append(headers, "X-Forwarded-Method: "+method, "X-Forwarded-Uri: "+uri)...)
			},
		}
		for name, ask := range doors {
			for i, row := range doorsTable {
				got := ask(row.request, strings.Split(strings.TrimSpace("X-Forwarded-For: "+row.client+"\n"+row.header), "\n"))
				rateLimit, _, _ := strings.Cut(got.header.Get("RateLimit"), ";t=")
				if got.status != row.status || rateLimit != row.rateLimit || (got.header.Get("Retry-After") != "") != (row.status == 429) {
					t.Errorf("%s, row %d %v: got %d with %v", name, i, row, got.status, got.header)
				}
			}
		}
	})
}

func startMiddleware(t *testing.T, storeFlag string) string {
	var opts []policy.Option
	if url := strings.TrimPrefix(storeFlag, "--store="); url != "memory" {
		store, err := redisstore.Open(url, redisstore.WithTimeout(testbed.Patience))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = store.Close() })
		opts = append(opts, policy.WithStore(store))
	}
	p, err := policy.Parse([]byte(doorsPolicy), opts...)
	if err != nil {
		t.Fatal(err)
	}
	return startApp(t, p.Middleware(http.HandlerFunc(sayOK)).ServeHTTP)
}
